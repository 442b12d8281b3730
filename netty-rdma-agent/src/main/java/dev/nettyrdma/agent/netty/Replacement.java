package dev.nettyrdma.agent.netty;

import static java.util.Objects.requireNonNull;

import dev.nettyrdma.RdmaChannel;
import dev.nettyrdma.RdmaServerChannel;
import dev.nettyrdma.channel.TransportIoHandler;
import dev.nettyrdma.option.StreamChannelConfig;
import io.netty.bootstrap.AbstractBootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.ByteBufAllocator;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoop;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.RecvByteBufAllocator;
import io.netty.channel.socket.SocketChannel;
import io.netty.util.DefaultAttributeMap;
import io.netty.util.concurrent.DefaultPromise;
import io.netty.util.concurrent.EventExecutor;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Decides whether one of our channels can stand in for a stock one without the program's noticing, and makes it. */
final class Replacement {
    /** Netty's own options, which a factory may have set. The kernel's stay on the stock channel, our plain socket. */
    private static final List<ChannelOption<?>> COPIED_OPTIONS = List.of(
            ChannelOption.CONNECT_TIMEOUT_MILLIS,
            ChannelOption.AUTO_READ,
            ChannelOption.AUTO_CLOSE,
            ChannelOption.WRITE_SPIN_COUNT,
            ChannelOption.WRITE_BUFFER_WATER_MARK,
            ChannelOption.MESSAGE_SIZE_ESTIMATOR,
            ChannelOption.ALLOW_HALF_CLOSURE);

    private Replacement() {}

    /** Does the work of {@link Hooks#replaceChannel}. */
    static Channel of(Channel stock, @Nullable Object context, Consumer<String> notices) {
        StockTransport transport = StockTransport.ofChannel(stock);
        if (transport == null) {
            return stock;
        }
        List<@Nullable EventLoopGroup> groups = new ArrayList<>();
        List<@Nullable ChannelHandler> handlers = new ArrayList<>();
        if (context instanceof AbstractBootstrap<?, ?> bootstrap) {
            groups.add(bootstrap.config().group());
            handlers.add(bootstrap.config().handler());
        }
        if (context instanceof ServerBootstrap server) {
            groups.add(server.config().childGroup());
            handlers.add(server.config().childHandler());
        }
        if (context instanceof EventLoop loop) {
            groups.add(loop);
        }
        if (!groups.stream().allMatch(group -> group == null || isServed(group, transport))) {
            return stock;
        }
        boolean isServer = !(stock instanceof SocketChannel);
        String obstacle = isUntouched(stock)
                ? StockCasts.find(handlers, isServer)
                : "its factory has connected or bound it, or given it a handler, an attribute or a listener";
        if (obstacle != null) {
            notices.accept("a bootstrap keeps its " + stock.getClass().getSimpleName() + ", because " + obstacle);
            return stock;
        }
        return standIn(stock, isServer ? new RdmaServerChannel() : new RdmaChannel());
    }

    /** Goes through all the loops, since asking for the next would change which the program gets. */
    private static boolean isServed(EventLoopGroup group, StockTransport transport) {
        for (EventExecutor loop : group) {
            TransportIoHandler handler = Hooks.handlerOf(loop);
            if (handler == null || StockTransport.ofHandler(handler.delegate().handler()) != transport) {
                return false;
            }
        }
        return true;
    }

    private static boolean isUntouched(Channel stock) {
        return stock.isOpen()
                && !stock.isActive()
                && !stock.isRegistered()
                && stock.pipeline().first() == null
                && !(stock.localAddress() instanceof InetSocketAddress local && local.getPort() != 0)
                && ((Object[]) requireNonNull(PrivateFields.read(stock, DefaultAttributeMap.class, "attributes")))
                                .length
                        == 0
                && PrivateFields.read(stock.closeFuture(), DefaultPromise.class, "listener") == null
                && PrivateFields.read(stock.closeFuture(), DefaultPromise.class, "listeners") == null;
    }

    @SuppressWarnings("unchecked")
    private static Channel standIn(Channel stock, Channel ours) {
        StreamChannelConfig config = (StreamChannelConfig) ours.config();
        for (ChannelOption<?> option : COPIED_OPTIONS) {
            Object value = stock.config().getOption(option);
            if (value != null && !value.equals(config.getOption(option))) {
                config.setOption((ChannelOption<Object>) option, value);
            }
        }
        config.useNettyAllocator(); // Ours takes over only if the channel connects over libfabric.
        if (!stock.alloc().equals(ByteBufAllocator.DEFAULT)) {
            config.setAllocator(stock.alloc());
        }
        RecvByteBufAllocator reads = stock.config().getRecvByteBufAllocator();
        if (reads.getClass() != config.getRecvByteBufAllocator().getClass()) {
            config.setRecvByteBufAllocator(reads);
        }
        config.socketOptions().setSpare(stock);
        return ours;
    }
}
