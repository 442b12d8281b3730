package dev.nettyrdma.examples.bench;

import dev.nettyrdma.examples.cli.Transport;
import dev.nettyrdma.examples.echo.EchoServerHandler;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import java.io.OutputStream;
import java.net.InetSocketAddress;
import java.util.Locale;
import java.util.concurrent.TimeUnit;

/**
 * The main class of a JVM that lives for one round of a cold workload. It does only what a small program would do to
 * connect, so that nothing is loaded or compiled ahead of the first message.
 *
 * <p>The arguments are {@code listen|connect TRANSPORT HOST PORT WORKLOAD}. A server prints its port. A client prints
 * the nanoseconds from {@code main} to its connection, and later the number of messages and their nanoseconds. Both exit
 * when their standard input closes.
 */
public final class ColdWorker {
    static final int MILLIS = 2000;

    private ColdWorker() {}

    public static void main(String[] args) {
        long mainNanos = System.nanoTime();
        try {
            Transport transport = Transport.valueOf(args[1].toUpperCase(Locale.ROOT));
            InetSocketAddress address = new InetSocketAddress(args[2], Integer.parseInt(args[3]));
            Workload workload = named(args[4]);
            if (args[0].equals("listen")) {
                ChannelHandler handler = workload.isOneWay() ? new Discard() : new EchoServerHandler();
                answer(transport.listen(transport.newGroup(1), handler, address).getPort());
            } else {
                runClient(transport, address, workload, mainNanos);
            }
            System.in.transferTo(OutputStream.nullOutputStream());
            System.exit(0);
        } catch (Exception e) {
            System.err.println(args[1] + ": " + e);
            System.exit(1);
        }
    }

    private static Workload named(String name) {
        for (Workload workload : Workload.COLD) {
            if (workload.name().equals(name)) {
                return workload;
            }
        }
        throw new IllegalArgumentException("'" + name + "' is not a cold workload");
    }

    private static void runClient(Transport transport, InetSocketAddress server, Workload workload, long mainNanos)
            throws Exception {
        ByteBuf content = Unpooled.directBuffer(workload.size()).writeZero(workload.size());
        Channel channel = transport.connect(transport.newGroup(1), BenchClient.emptyPipeline(), server);
        long startNanos = System.nanoTime();
        answer(startNanos - mainNanos);
        LoadDriver driver = workload.isOneWay()
                ? new StreamDriver(workload, channel, content)
                : new ColdDriver(workload, channel, content);
        long messages = driver.start(startNanos + TimeUnit.MILLISECONDS.toNanos(MILLIS))
                .get(BenchClient.TIMEOUT_SECONDS, TimeUnit.SECONDS);
        long elapsedNanos = System.nanoTime() - startNanos;
        channel.close().sync();
        answer(messages);
        answer(elapsedNanos);
    }

    /** Prints in two calls, since a JVM's first string concatenation takes milliseconds. */
    private static void answer(long number) {
        System.out.print(Worker.ANSWER);
        System.out.println(number);
    }

    @ChannelHandler.Sharable
    private static final class Discard extends ChannelInboundHandlerAdapter {
        @Override
        public void channelRead(ChannelHandlerContext ctx, Object message) {
            ((ByteBuf) message).release();
        }
    }
}
