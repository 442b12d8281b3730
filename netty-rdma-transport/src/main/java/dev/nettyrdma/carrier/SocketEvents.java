package dev.nettyrdma.carrier;

import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelDuplexHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelPipeline;
import io.netty.channel.ChannelPromise;
import io.netty.channel.socket.ChannelInputShutdownEvent;
import io.netty.channel.socket.ChannelOutputShutdownEvent;
import io.netty.channel.socket.SocketChannel;
import io.netty.channel.socket.SocketChannelConfig;

/**
 * The inbound half of a {@link SocketCarrier}. It is the last handler of the socket's pipeline, and fires the socket's
 * reads, errors and events into the owner's.
 */
final class SocketEvents extends ChannelDuplexHandler {
    private final Channel owner;
    private final ChannelPipeline pipeline;
    private final SocketChannelConfig config;
    private final SocketChannel socket;
    private final SocketCounters counters;
    private boolean started;
    private boolean readPending;
    private boolean discarding;
    private boolean outputShutdownExpected;

    /** Whether the current read loop has fired a message, which the owner's pipeline must then see completed. */
    private boolean fired;

    SocketEvents(Channel owner, SocketChannel socket, SocketCounters counters) {
        this.owner = owner;
        this.socket = socket;
        this.counters = counters;
        pipeline = owner.pipeline();
        config = (SocketChannelConfig) owner.config();
    }

    /** Starts to report changes of writability, now that the socket's outbound buffer is the owner's. */
    void start() {
        started = true;
    }

    void beginRead() {
        mirrorAutoRead();
        readPending = true;
        socket.unsafe().beginRead();
    }

    void repeatPendingRead() {
        if (readPending) {
            beginRead();
        }
    }

    /** Gives the socket the owner's auto-read. Only the loop does this, so that two changes cannot cross. */
    void mirrorAutoRead() {
        boolean autoRead = config.isAutoRead();
        if (autoRead != socket.config().isAutoRead() && socket.isRegistered()) {
            readPending &= autoRead;
            socket.config().setAutoRead(autoRead);
        }
    }

    /** Drops the requests that the socket's auto-read makes. The owner's makes its own, which a handler may hold back. */
    @Override
    public void read(ChannelHandlerContext ctx) {}

    @Override
    public void channelRead(ChannelHandlerContext ctx, Object message) {
        ByteBuf bytes = (ByteBuf) message;
        counters.onReceived(bytes.readableBytes());
        readPending = false;
        if (discarding) {
            bytes.release();
        } else {
            fired = true;
            pipeline.fireChannelRead(bytes);
            mirrorAutoRead(); // Another thread's change must end this read loop, and its task would come too late.
        }
    }

    @Override
    public void channelReadComplete(ChannelHandlerContext ctx) {
        if (fired || !discarding) {
            fired = false;
            pipeline.fireChannelReadComplete();
        }
    }

    @Override
    public void channelWritabilityChanged(ChannelHandlerContext ctx) {
        if (started) {
            pipeline.fireChannelWritabilityChanged();
        }
    }

    void shutdownInput(PlainSockets kind, ChannelPromise promise) {
        discarding = !config.isAllowHalfClosure(); // Netty reads on only if it is allowed.
        kind.shutdownInput(socket, promise);
    }

    void expectOutputShutdown() {
        outputShutdownExpected = true;
    }

    @Override
    public void userEventTriggered(ChannelHandlerContext ctx, Object event) {
        if (event instanceof ChannelOutputShutdownEvent) {
            if (!outputShutdownExpected) {
                counters.onBroken(); // A write has failed, and AUTO_CLOSE is off.
            }
            pipeline.fireUserEventTriggered(event);
        } else if (config.isAllowHalfClosure() && owner.isOpen()) {
            pipeline.fireUserEventTriggered(event);
        } else if (event instanceof ChannelInputShutdownEvent) {
            closeOwner();
        }
    }

    /** Closes even if half-closure is allowed, because a truncated stream must not look like a complete one. */
    @Override
    public void exceptionCaught(ChannelHandlerContext ctx, Throwable cause) {
        if (started && owner.isOpen()) {
            counters.onBroken();
            pipeline.fireExceptionCaught(cause);
            closeOwner();
        }
    }

    /** Closes the owner without going through its pipeline's outbound handlers. */
    void closeOwner() {
        owner.unsafe().close(owner.unsafe().voidPromise());
    }
}
