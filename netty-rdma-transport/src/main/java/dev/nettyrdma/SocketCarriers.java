package dev.nettyrdma;

import dev.nettyrdma.loop.Counters;
import dev.nettyrdma.provider.OpenFiles;
import dev.nettyrdma.stream.Hello;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.epoll.EpollSocketChannel;
import io.netty.channel.socket.ChannelInputShutdownReadComplete;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.net.InetSocketAddress;
import java.net.SocketException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The {@code socket} provider: plain TCP with no framing of ours, through a hidden epoll channel on the same loop. */
final class SocketCarriers {
    private static final System.Logger LOGGER = System.getLogger(SocketCarriers.class.getName());

    private SocketCarriers() {}

    /** Connects, and makes one of the two calls unless the result is run first. */
    static Runnable connect(
            RdmaChannel outer,
            Counters counters,
            InetSocketAddress remote,
            @Nullable InetSocketAddress local,
            Consumer<Carrier> onConnected,
            Consumer<IOException> onFailed) {
        EpollSocketChannel socket;
        try {
            socket = OpenFiles.socket(EpollSocketChannel::new);
        } catch (SocketException e) {
            onFailed.accept(e);
            return () -> {};
        }
        ChannelCarrier carrier;
        try {
            socket.config().setConnectTimeoutMillis(0);
            carrier = carry(outer, socket, counters, false);
        } catch (RuntimeException e) {
            socket.unsafe().closeForcibly();
            onFailed.accept(new IOException("the socket refused an option: " + e.getMessage(), e));
            return () -> {};
        }
        AtomicBoolean settled = new AtomicBoolean();
        Consumer<ChannelFuture> finish = done -> {
            if (settled.getAndSet(true)) {
                return;
            }
            if (done.isSuccess()) {
                onConnected.accept(carrier);
            } else {
                socket.close();
                onFailed.accept(done.cause() instanceof IOException cause ? cause : new IOException(done.cause()));
            }
        };
        outer.eventLoop().register(socket).addListener((ChannelFuture registered) -> {
            ChannelFuture next = registered.isSuccess() ? socket.connect(remote, local) : registered;
            next.addListener((ChannelFuture done) -> finish.accept(done));
        });
        return () -> {
            if (!settled.getAndSet(true)) {
                socket.close();
            }
        };
    }

    /** The socket is not registered yet. */
    static ChannelCarrier carry(RdmaChannel outer, EpollSocketChannel socket, Counters counters, boolean accepted) {
        socket.pipeline().addLast(accepted ? new ServerWatch() : new ClientWatch(), new SocketTally(outer, counters));
        return ChannelCarrier.overSocket(outer, socket);
    }

    private static void warnOnce(AtomicBoolean warned, String message) {
        LOGGER.log(warned.getAndSet(true) ? Level.DEBUG : Level.WARNING, message);
    }

    /** Turns away a client on the {@code tcp} provider, whose request a pipeline would wait on, or take for data. */
    private static final class ServerWatch extends ChannelInboundHandlerAdapter {
        private static final AtomicBoolean WARNED = new AtomicBoolean();

        /** The provider's own header, ahead of our hello. */
        private static final int HEADER_SIZE = 32;

        private static final int MAX_REQUEST_SIZE = HEADER_SIZE + 55;

        @Override
        public void channelRead(ChannelHandlerContext ctx, Object message) {
            ByteBuf first = (ByteBuf) message;
            if (!isProviderRequest(first)) {
                ctx.pipeline().remove(this);
                ctx.fireChannelRead(message);
                return;
            }
            first.release();
            String hint = ctx.channel().remoteAddress()
                    + " connected with the tcp provider, and this server has socket;" + " list the same one on both";
            warnOnce(WARNED, hint);
            ctx.fireExceptionCaught(new SocketException("Connection reset: " + hint));
        }

        /** The header gives the length of what follows, at offset 2. */
        private static boolean isProviderRequest(ByteBuf first) {
            int size = first.readableBytes();
            return size > HEADER_SIZE
                    && size <= MAX_REQUEST_SIZE
                    && first.getShort(first.readerIndex() + 2) == size - HEADER_SIZE
                    && Hello.isOurs(ByteBufUtil.getBytes(first, first.readerIndex() + HEADER_SIZE, size - HEADER_SIZE));
        }
    }

    /** A listener on the {@code tcp} provider hangs up on plain clients without a word. */
    private static final class ClientWatch extends ChannelInboundHandlerAdapter {
        private static final AtomicBoolean WARNED = new AtomicBoolean();
        private static final String HINT =
                "if it is a netty-rdma server with the tcp provider, list the same one on both";

        @Override
        public void channelRead(ChannelHandlerContext ctx, Object message) {
            ctx.pipeline().remove(this);
            ctx.fireChannelRead(message);
        }

        @Override
        public void exceptionCaught(ChannelHandlerContext ctx, Throwable cause) {
            IOException hinted = new SocketException(cause.getMessage() + " before the server said anything; " + HINT);
            hinted.initCause(cause);
            ctx.pipeline().remove(this);
            ctx.fireExceptionCaught(hinted);
        }

        @Override
        public void userEventTriggered(ChannelHandlerContext ctx, Object event) {
            if (event instanceof ChannelInputShutdownReadComplete
                    && !((EpollSocketChannel) ctx.channel()).isOutputShutdown()) {
                warnOnce(WARNED, ctx.channel().remoteAddress() + " closed without saying anything; " + HINT);
            }
            ctx.fireUserEventTriggered(event);
        }
    }
}
