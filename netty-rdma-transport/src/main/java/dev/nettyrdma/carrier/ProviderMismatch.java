package dev.nettyrdma.carrier;

import dev.nettyrdma.stream.Hello;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.epoll.EpollSocketChannel;
import io.netty.channel.socket.ChannelInputShutdownReadComplete;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.net.SocketException;
import java.util.concurrent.atomic.AtomicBoolean;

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
     * Detects and rejects a client on the {@code tcp} provider. Its connection request would otherwise reach the
     * application, which would take it for data or wait for the rest of a message.
     */
    static final class OnServer extends ChannelInboundHandlerAdapter {
        private static final AtomicBoolean WARNED = new AtomicBoolean();

        /**
         * The size of the header that the {@code tcp} provider puts before our {@link Hello} in a connection request.
         */
        private static final int HEADER_SIZE = 32;

        /** The header plus the largest hello that the protocol allows. */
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

        /**
         * Tells whether the bytes are the provider's header followed by our hello. The header holds the length of what
         * follows it, at offset 2.
         */
        private static boolean isProviderRequest(ByteBuf first) {
            int size = first.readableBytes();
            return size > HEADER_SIZE
                    && size <= MAX_REQUEST_SIZE
                    && first.getShort(first.readerIndex() + 2) == size - HEADER_SIZE
                    && Hello.hasMagic(
                            ByteBufUtil.getBytes(first, first.readerIndex() + HEADER_SIZE, size - HEADER_SIZE));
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
            if (event instanceof ChannelInputShutdownReadComplete
                    && !((EpollSocketChannel) ctx.channel()).isOutputShutdown()) {
                warnOnce(WARNED, ctx.channel().remoteAddress() + " closed without saying anything; " + HINT);
            }
            ctx.fireUserEventTriggered(event);
        }
    }
}
