package dev.nettyrdma.carrier;

import dev.nettyrdma.connect.TurnedAwayLog;
import dev.nettyrdma.loop.Counter;
import dev.nettyrdma.loop.Counters;
import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.socket.ChannelInputShutdownEvent;
import io.netty.channel.socket.SocketChannel;
import io.netty.util.concurrent.Future;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.net.SocketException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * Handlers that diagnose a connection between the {@code socket} provider at one end and libfabric's {@code tcp}
 * provider at the other. Both use a TCP port, so the two connect and then fail to understand each other. The handlers
 * sit in the pipeline of the plain socket, and remove themselves when the first application bytes arrive.
 */
final class ProviderMismatch {
    private static final System.Logger LOGGER = System.getLogger(ProviderMismatch.class.getName());

    private ProviderMismatch() {}

    private static void warnOnce(AtomicBoolean warned, String message) {
        LOGGER.log(warned.getAndSet(true) ? Level.DEBUG : Level.WARNING, message);
    }

    /**
     * Detects and rejects a client on the {@code tcp} provider, or on one that connects over it. Its connection request
     * would otherwise reach the application, which would take it for data or wait for the rest of a message.
     *
     * <p>A request can arrive in pieces, so bytes that could be the start of one are held back. They are passed on as soon
     * as the next bytes differ, the input ends, or the client pauses, since a stock client may be waiting for an answer.
     */
    static final class OnServer extends ChannelInboundHandlerAdapter {
        private static final TurnedAwayLog LOG = new TurnedAwayLog();
        private static final long MAX_PAUSE_MILLIS = 500;

        private final Counters counters;
        private @Nullable ByteBuf held;
        private @Nullable Future<?> timer;
        private boolean rejected;

        OnServer(Counters counters) {
            this.counters = counters;
        }

        @Override
        public void channelRead(ChannelHandlerContext ctx, Object message) {
            ByteBuf earlier = takeHeld();
            ByteBuf bytes = earlier == null ? (ByteBuf) message : join(earlier, (ByteBuf) message);
            if (rejected) {
                bytes.release();
            } else if (RequestPattern.matches(bytes)) {
                bytes.release();
                reject(ctx);
            } else if (RequestPattern.mayMatchLater(bytes)) {
                held = bytes;
                timer = ctx.executor().schedule(() -> passOnHeld(ctx), MAX_PAUSE_MILLIS, TimeUnit.MILLISECONDS);
                ctx.read();
            } else {
                ctx.pipeline().remove(this);
                ctx.fireChannelRead(bytes);
            }
        }

        private static ByteBuf join(ByteBuf first, ByteBuf second) {
            try {
                return first.alloc()
                        .ioBuffer(first.readableBytes() + second.readableBytes())
                        .writeBytes(first)
                        .writeBytes(second);
            } finally {
                first.release();
                second.release();
            }
        }

        private void reject(ChannelHandlerContext ctx) {
            rejected = true;
            counters.increment(Counter.TURNED_AWAY);
            String hint = ctx.channel().remoteAddress() + " connected with the tcp provider, or with shm, rxm or efa,"
                    + " and this server has socket; list the same one on both";
            LOG.report(() -> hint);
            ctx.fireExceptionCaught(new SocketException("Connection reset: " + hint));
        }

        private @Nullable ByteBuf takeHeld() {
            if (timer != null) {
                timer.cancel(false);
                timer = null;
            }
            ByteBuf bytes = held;
            held = null;
            return bytes;
        }

        private void passOnHeld(ChannelHandlerContext ctx) {
            ByteBuf bytes = takeHeld();
            if (bytes != null) {
                ctx.pipeline().remove(this);
                ctx.fireChannelRead(bytes);
                ctx.fireChannelReadComplete();
            }
        }

        @Override
        public void userEventTriggered(ChannelHandlerContext ctx, Object event) {
            passOnHeld(ctx);
            ctx.fireUserEventTriggered(event);
        }

        @Override
        public void exceptionCaught(ChannelHandlerContext ctx, Throwable cause) {
            passOnHeld(ctx);
            ctx.fireExceptionCaught(cause);
        }

        /** The socket has closed, or is moving to another loop, where the timer could not follow. */
        @Override
        public void channelUnregistered(ChannelHandlerContext ctx) {
            passOnHeld(ctx);
            ctx.fireChannelUnregistered();
        }
    }

    /**
     * Adds a hint when the server closes or resets the connection before it has sent anything. That is how a listener
     * on the {@code tcp} provider treats a plain TCP client.
     */
    static final class OnClient extends ChannelInboundHandlerAdapter {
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
            if (event instanceof ChannelInputShutdownEvent && !((SocketChannel) ctx.channel()).isOutputShutdown()) {
                warnOnce(WARNED, ctx.channel().remoteAddress() + " closed without saying anything; " + HINT);
            }
            ctx.fireUserEventTriggered(event);
        }
    }
}
