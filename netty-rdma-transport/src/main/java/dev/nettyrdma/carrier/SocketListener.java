package dev.nettyrdma.carrier;

import dev.nettyrdma.connect.Listener;
import dev.nettyrdma.option.OptionTable;
import dev.nettyrdma.provider.OpenFiles;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelOption;
import io.netty.channel.epoll.EpollServerSocketChannel;
import io.netty.channel.epoll.EpollSocketChannel;
import java.io.IOException;
import java.net.BindException;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Listens with the {@code socket} provider on behalf of a server channel. It wraps a hidden epoll server channel, which
 * accepts only after a call of {@link #acceptOne}. It belongs to the loop that bound the server channel.
 */
public final class SocketListener implements Listener.PlainSocket {
    private static final List<ChannelOption<?>> FORWARDED_OPTIONS = List.of(
            ChannelOption.SO_BACKLOG, ChannelOption.SO_REUSEADDR, ChannelOption.SO_RCVBUF, ChannelOption.TCP_FASTOPEN);

    private final Channel serverChannel;
    private final OptionTable options;
    private final Consumer<EpollSocketChannel> onAccepted;
    private @Nullable EpollServerSocketChannel socket;

    public SocketListener(Channel serverChannel, OptionTable options, Consumer<EpollSocketChannel> onAccepted) {
        this.serverChannel = serverChannel;
        this.options = options;
        this.onAccepted = onAccepted;
    }

    /**
     * Opens and binds the socket, and returns the address with its port. The result is known at once, because an epoll
     * channel registers and binds synchronously when it is called on its own loop.
     */
    @Override
    public InetSocketAddress bind(InetSocketAddress address) throws IOException {
        EpollServerSocketChannel opened = OpenFiles.socket(EpollServerSocketChannel::new);
        FORWARDED_OPTIONS.forEach(option -> options.forwardIfSet(option, opened.config()));
        opened.config().setAutoRead(false);
        opened.pipeline().addLast(newHandler());
        ChannelFuture registered = serverChannel.eventLoop().register(opened);
        ChannelFuture bound = registered.cause() == null ? opened.bind(address) : registered;
        if (!bound.isSuccess()) {
            opened.close();
            IOException error = new BindException(bound.isDone() ? bound.cause().getMessage() : "the bind was put off");
            error.initCause(bound.cause());
            throw error;
        }
        socket = opened;
        return new InetSocketAddress(address.getAddress(), opened.localAddress().getPort());
    }

    private ChannelHandler newHandler() {
        return new ChannelInboundHandlerAdapter() {
            @Override
            public void channelRead(ChannelHandlerContext ctx, Object child) {
                onAccepted.accept((EpollSocketChannel) child);
            }

            /**
             * Passes a failed accept on to the server channel's pipeline. {@code ServerBootstrap} reacts by turning
             * auto-read off for a second, after which the server channel asks for connections again.
             */
            @Override
            public void exceptionCaught(ChannelHandlerContext ctx, Throwable cause) {
                // Turning auto-read off cancels epoll's pending read, which would otherwise retry the accept at once.
                ctx.channel().config().setAutoRead(true).setAutoRead(false);
                serverChannel.pipeline().fireExceptionCaught(cause);
                if (serverChannel.config().isAutoRead()) {
                    acceptOne();
                }
            }
        };
    }

    /** Asks the socket for one read, which passes what it accepts to the callback. Does nothing unless it is bound. */
    public void acceptOne() {
        if (socket != null) {
            socket.read();
        }
    }

    @Override
    public void close() {
        if (socket != null) {
            socket.close();
            socket = null;
        }
    }
}
