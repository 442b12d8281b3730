package dev.nettyrdma.examples;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.EventLoopGroup;
import io.netty.handler.codec.FixedLengthFrameDecoder;
import java.net.InetSocketAddress;
import java.util.concurrent.Callable;
import java.util.concurrent.TimeUnit;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The smallest client and server. */
@Command(name = "echo", description = "Sends a line and prints what comes back.")
final class Echo implements Callable<Integer> {
    @Mixin
    private Peers peers = new Peers();

    @Option(names = "--transport", description = "One of ${COMPLETION-CANDIDATES}.")
    private Transport transport = Transport.RDMA;

    @Parameters(arity = "0..1", description = "What to send.")
    private String message = "Hello, RDMA";

    @Override
    public Integer call() throws Exception {
        peers.run(transport, new EchoHandler(), this::runClient);
        return 0;
    }

    private void runClient(EventLoopGroup group, InetSocketAddress server) throws Exception {
        byte[] line = (message + "\n").getBytes(UTF_8);
        Reply reply = new Reply();
        Channel channel = transport
                .client(group)
                .handler(new ChannelInitializer<>() {
                    @Override
                    protected void initChannel(Channel channel) {
                        channel.pipeline().addLast(new FixedLengthFrameDecoder(line.length), reply);
                    }
                })
                .connect(server)
                .sync()
                .channel();
        channel.writeAndFlush(Unpooled.wrappedBuffer(line));
        String text = reply.result.get(30, TimeUnit.SECONDS);
        System.out.println(transport.describe(channel) + ": " + text.strip().replaceAll("\\p{Cc}", "?"));
        channel.close().sync();
    }

    private static final class Reply extends ClientHandler<String> {
        Reply() {
            super("the server closed without answering");
        }

        @Override
        protected void channelRead0(ChannelHandlerContext ctx, ByteBuf line) {
            result.complete(line.toString(UTF_8));
        }
    }
}
