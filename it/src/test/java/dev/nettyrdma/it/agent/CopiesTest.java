package dev.nettyrdma.it.agent;

import dev.nettyrdma.testing.Environment;
import dev.nettyrdma.testing.Stock;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoopGroup;
import java.lang.ref.WeakReference;
import java.net.SocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Copies of Netty that talk to each other over shm, and come and go, in one JVM. */
@Tag("slow")
class CopiesTest {
    /** One copy's end. Given null it listens, and returns its address. Given that it connects, and shuts down abruptly. */
    public static final class End implements Function<SocketAddress, SocketAddress>, AutoCloseable {
        private final EventLoopGroup group = Stock.NIO.newGroup();

        @Override
        public SocketAddress apply(SocketAddress server) {
            if (server == null) {
                return Stock.NIO
                        .server(group)
                        .childHandler(new LateMirror())
                        .bind(Environment.anyPort())
                        .syncUninterruptibly()
                        .channel()
                        .localAddress();
            }
            Stock.NIO
                    .client(group)
                    .option(ChannelOption.SO_LINGER, 0)
                    .handler(new ChannelInboundHandlerAdapter())
                    .connect(server)
                    .syncUninterruptibly()
                    .channel()
                    .writeAndFlush(Unpooled.copyInt(1))
                    .syncUninterruptibly();
            return server;
        }

        @Override
        public void close() {
            group.shutdownGracefully(0, 10, TimeUnit.SECONDS).syncUninterruptibly();
        }
    }

    /** Answers only when the client's endpoint has had time to close. */
    @ChannelHandler.Sharable
    private static final class LateMirror extends ChannelInboundHandlerAdapter {
        @Override
        public void channelRead(ChannelHandlerContext ctx, Object message) throws InterruptedException {
            Thread.sleep(500);
            ctx.writeAndFlush(message);
        }

        @Override
        public void exceptionCaught(ChannelHandlerContext ctx, Throwable reset) {}
    }

    /** Deploys a server and a client from the class path that is its argument, ends both, and waits until they are unloaded. */
    public static final class Container {
        public static void main(String[] arguments) throws Exception {
            // On a thread that ends, since Netty leaves a thread-local in each that has used it.
            FutureTask<List<WeakReference<ClassLoader>>> deployment = new FutureTask<>(() -> deploy(arguments[0]));
            Thread.ofPlatform().start(deployment);
            List<WeakReference<ClassLoader>> loaders = deployment.get();
            while (loaders.stream().anyMatch(loader -> !loader.refersTo(null))) {
                System.gc();
                Thread.sleep(100);
            }
        }

        @SuppressWarnings("unchecked")
        private static List<WeakReference<ClassLoader>> deploy(String classPath) throws Exception {
            List<Object> ends = new ArrayList<>();
            SocketAddress server = null;
            for (int copy = 0; copy < 2; copy++) {
                ends.add(IsolatedCopies.newLoader(classPath)
                        .loadClass(CopiesTest.class.getName() + "$End")
                        .getConstructor()
                        .newInstance());
                server = ((Function<SocketAddress, SocketAddress>) ends.getLast()).apply(server);
            }
            for (Object end : ends.reversed()) {
                ((AutoCloseable) end).close();
            }
            return ends.stream()
                    .map(end -> new WeakReference<>(end.getClass().getClassLoader()))
                    .toList();
        }
    }

    @Test
    void oneMayGoWhileTheOtherSendsToItAndBothAreUnloaded() throws Exception {
        // Netty's own listener for the flight recorder would keep each copy loaded.
        List<String> flags =
                Agents.plus(Agents.flagsFor("shm"), "-Dio.netty.jfr.enabled=false", "-XX:SoftRefLRUPolicyMSPerMB=0");

        String output = Agents.run(flags, "none", Container.class, Agents.PROGRAMS + ":" + Agents.NETTY);

        Agents.assertCarried(output, "shm", 4, 4);
    }
}
