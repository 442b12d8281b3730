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
 * Runs Reactor Netty's servers and clients on RDMA. Pass it to {@code runOn} of a {@code TcpServer}, {@code TcpClient},
 * {@code HttpServer} or {@code HttpClient}. A server:
 *
 * {@snippet class = "dev.nettyrdma.reactor.ReactorSnippets" region = "server"}
 *
 * <p>A client, which can share the server's instance:
 *
 * {@snippet class = "dev.nettyrdma.reactor.ReactorSnippets" region = "client"}
 *
 * <p>Datagram channels, and so DNS queries, use epoll on the same event loops. Unix domain sockets are not supported.
 *
 * <p>Any thread may call the methods of this class.
 */
public final class RdmaLoopResources implements LoopResources {
    private final RdmaEventLoopGroup group;

    /**
     * Creates resources that run every server and client on one group. Disposing of them shuts the group down.
     *
     * @param group the event loops that accept connections and do all I/O
     */
    public RdmaLoopResources(RdmaEventLoopGroup group) {
        this.group = group;
    }

    /**
     * Returns the group, which Reactor Netty then also uses for accepting and for clients.
     *
     * @param useNative ignored, since there is only one kind of group
     * @return the group given to the constructor
     */
    @Override
    public EventLoopGroup onServer(boolean useNative) {
        return group;
    }

    /**
     * Creates a channel of the class that {@link #onChannelClass} chooses.
     *
     * @param <C> the kind of channel
     * @param type {@link SocketChannel}, {@link ServerSocketChannel} or {@link DatagramChannel}
     * @param group ignored, since the choice does not depend on it
     * @return a new channel, not yet registered
     * @throws IllegalArgumentException if the type is any other, such as a domain socket's
     */
    @Override
    public <C extends Channel> C onChannel(Class<C> type, EventLoopGroup group) {
        return new ReflectiveChannelFactory<C>(onChannelClass(type, group)).newChannel();
    }

    /**
     * Chooses the class that implements a kind of channel.
     *
     * @param <C> the kind of channel
     * @param type {@link SocketChannel}, {@link ServerSocketChannel} or {@link DatagramChannel}
     * @param group ignored, since the choice does not depend on it
     * @return {@link RdmaChannel}, {@link RdmaServerChannel} or {@link EpollDatagramChannel}, respectively
     * @throws IllegalArgumentException if the type is any other, such as a domain socket's
     */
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

    /**
     * Tells whether these resources can no longer be used.
     *
     * @return whether the group has begun to shut down, through this object or otherwise
     */
    @Override
    public boolean isDisposed() {
        return group.isShuttingDown();
    }

    /**
     * Shuts the group down gracefully once the result is subscribed to. Do not block on the result on one of the
     * group's own threads, since it waits for them to end.
     *
     * @param quietPeriod how long the loops must have had no new task before they stop
     * @param timeout the longest to wait for such a quiet period
     * @return a {@code Mono} that completes when the group has terminated
     */
    @Override
    public Mono<Void> disposeLater(Duration quietPeriod, Duration timeout) {
        return FutureMono.deferFuture(() -> {
            @SuppressWarnings("unchecked") // The future's value is always null, so the cast is safe.
            Future<Void> ended = (Future<Void>)
                    group.shutdownGracefully(quietPeriod.toNanos(), timeout.toNanos(), TimeUnit.NANOSECONDS);
            return ended;
        });
    }
}
