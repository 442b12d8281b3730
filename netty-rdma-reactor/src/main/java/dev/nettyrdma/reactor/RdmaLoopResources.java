package dev.nettyrdma.reactor;

import dev.nettyrdma.RdmaChannel;
import dev.nettyrdma.RdmaEventLoopGroup;
import dev.nettyrdma.RdmaServerChannel;
import io.netty.channel.Channel;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.ReflectiveChannelFactory;
import io.netty.channel.epoll.EpollDatagramChannel;
import io.netty.channel.socket.DatagramChannel;
import io.netty.channel.socket.ServerSocketChannel;
import io.netty.channel.socket.SocketChannel;
import io.netty.util.concurrent.Future;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import reactor.core.publisher.Mono;
import reactor.netty.FutureMono;
import reactor.netty.resources.LoopResources;

/**
 * Puts Reactor Netty's servers and clients on RDMA: {@code HttpServer.create().runOn(new RdmaLoopResources(group))}.
 * Datagrams, and so DNS, use epoll on the same loops.
 */
public final class RdmaLoopResources implements LoopResources {
    private final RdmaEventLoopGroup group;

    /** Runs everything on this group, and shuts it down when it is disposed of. */
    public RdmaLoopResources(RdmaEventLoopGroup group) {
        this.group = group;
    }

    @Override
    public EventLoopGroup onServer(boolean useNative) {
        return group;
    }

    @Override
    public <C extends Channel> C onChannel(Class<C> type, EventLoopGroup group) {
        return new ReflectiveChannelFactory<C>(onChannelClass(type, group)).newChannel();
    }

    @Override
    public <C extends Channel> Class<? extends C> onChannelClass(Class<C> type, EventLoopGroup group) {
        if (type == SocketChannel.class) {
            return RdmaChannel.class.asSubclass(type);
        }
        if (type == ServerSocketChannel.class) {
            return RdmaServerChannel.class.asSubclass(type);
        }
        if (type == DatagramChannel.class) {
            return EpollDatagramChannel.class.asSubclass(type);
        }
        throw new IllegalArgumentException("RDMA has no " + type.getSimpleName() + "; give it other LoopResources");
    }

    @Override
    public boolean isDisposed() {
        return group.isShuttingDown();
    }

    @Override
    public Mono<Void> disposeLater(Duration quietPeriod, Duration timeout) {
        return FutureMono.deferFuture(() -> {
            @SuppressWarnings("unchecked") // It completes with null.
            Future<Void> ended = (Future<Void>)
                    group.shutdownGracefully(quietPeriod.toNanos(), timeout.toNanos(), TimeUnit.NANOSECONDS);
            return ended;
        });
    }
}
