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

/** The {@code socket} provider's part of a listener: a hidden epoll channel that accepts when it is asked to. */
public final class SocketListener implements Listener.PlainSocket {
    private static final List<ChannelOption<?>> FORWARDED = List.of(
            ChannelOption.SO_BACKLOG, ChannelOption.SO_REUSEADDR, ChannelOption.SO_RCVBUF, ChannelOption.TCP_FASTOPEN);

    private final Channel outer;
    private final OptionTable options;
    private final Consumer<EpollSocketChannel> onAccepted;
    private @Nullable EpollServerSocketChannel socket;

    public SocketListener(Channel outer, OptionTable options, Consumer<EpollSocketChannel> onAccepted) {
        this.outer = outer;
        this.options = options;
        this.onAccepted = onAccepted;
    }

    /** On its own loop, an epoll channel registers and binds at once. */
    @Override
    public InetSocketAddress bind(InetSocketAddress address) throws IOException {
        EpollServerSocketChannel opened = OpenFiles.socket(EpollServerSocketChannel::new);
        FORWARDED.forEach(option -> options.forwardIfSet(option, opened.config()));
        opened.config().setAutoRead(false);
        opened.pipeline().addLast(newHandler());
        ChannelFuture registered = outer.eventLoop().register(opened);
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

            /** ServerBootstrap answers this by pausing for a second, and then asks for more. */
            @Override
            public void exceptionCaught(ChannelHandlerContext ctx, Throwable cause) {
                ctx.channel().config().setAutoRead(true).setAutoRead(false); // Epoll's read stays pending otherwise.
                outer.pipeline().fireExceptionCaught(cause);
                if (outer.config().isAutoRead()) {
                    acceptOne();
                }
            }
        };
    }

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
