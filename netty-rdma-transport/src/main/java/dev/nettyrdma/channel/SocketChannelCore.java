package dev.nettyrdma.channel;

import static java.util.Objects.requireNonNull;

import dev.nettyrdma.carrier.Carrier;
import dev.nettyrdma.carrier.RelayCarrier;
import dev.nettyrdma.carrier.SocketCarrier;
import dev.nettyrdma.carrier.StreamCarrier;
import dev.nettyrdma.loop.LoopTasks;
import dev.nettyrdma.option.RdmaChannelConfig;
import dev.nettyrdma.path.PathChange;
import dev.nettyrdma.provider.Provider;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelOutboundBuffer;
import io.netty.channel.ChannelPromise;
import io.netty.channel.EventLoop;
import io.netty.channel.socket.SocketChannel;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.nio.channels.ClosedChannelException;
import java.util.concurrent.Executor;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The implementation of {@code RdmaChannel}. {@link ConnectionSetup} gives it a {@link Carrier}. From then on
 * {@link ChannelReader} and {@link ChannelWriter} move the bytes between the carrier and the pipeline, and this class
 * decides when each of them runs. On the {@code socket} provider it gets a {@link SocketCarrier} instead, which needs
 * neither of them. The volatile fields can be read by any thread, and the rest belongs to the channel's
 * loop.
 */
public final class SocketChannelCore extends ChannelCore implements ConnectionSetup.Owner, WriteShortcut.Target {
    private final NettyUnsafe netty;
    private final Supplier<SocketChannelCore> twinFactory;
    private final RdmaChannelConfig config;
    private final ConnectionSetup setup;
    private final ChannelReader reader;
    private final WriteShortcut shortcut;
    private final ForwardingUnsafe unsafe;

    /** A method reference that is kept so that notifications do not allocate one. */
    private final Runnable writeFlushed;

    private volatile boolean active;
    private volatile boolean outputShutdown;
    private volatile @Nullable Carrier carrier;

    /** What the channel has in place of a carrier and a writer, if it is on the {@code socket} provider. */
    private volatile @Nullable SocketCarrier socket;

    /** The outbound half. It is null until the channel has a carrier, and again after the close. */
    private @Nullable ChannelWriter writer;

    /** Set while {@link #onCarrierChange} runs handlers. */
    private boolean dispatching;

    private BooleanSupplier relayHasMore = () -> false;

    /** Tells the pipeline of a move to another path. A twin tells that of the channel which it stands in for. */
    private Consumer<PathChange> onMove;

    /**
     * Makes the core of a channel. This runs inside Netty's constructor, when the channel has no pipeline yet.
     *
     * @param twinFactory makes the twin that is needed if this channel moves to another loop; see {@link RelayCarrier}
     * @param newPathEvent makes the user event for a move to another path
     */
    public SocketChannelCore(
            SocketChannel channel,
            NettyUnsafe netty,
            ByteBufAllocator registeredAllocator,
            Supplier<SocketChannelCore> twinFactory,
            Function<PathChange, Object> newPathEvent) {
        super(channel);
        this.netty = netty;
        this.twinFactory = twinFactory;
        config = new RdmaChannelConfig(channel, this, registeredAllocator);
        setup = new ConnectionSetup(channel, netty, this);
        reader = new ChannelReader(channel, config, readInterest);
        shortcut = new WriteShortcut(channel, netty, this);
        unsafe = new ForwardingUnsafe(netty, shortcut, this);
        writeFlushed = netty::writeFlushed;
        onMove = change -> channel.pipeline().fireUserEventTriggered(newPathEvent.apply(change));
    }

    @Override
    public RdmaChannelConfig config() {
        return config;
    }

    @Override
    public EventLoop eventLoop() {
        return channel.eventLoop();
    }

    /** Returns what the pipeline is to call in place of Netty's own {@code Unsafe}. */
    public Channel.Unsafe unsafe() {
        return unsafe;
    }

    @Nullable
    SocketCarrier socket() {
        return socket;
    }

    /** Returns the provider that carries the channel, or null before that is known. Any thread may call this. */
    public @Nullable Provider provider() {
        Provider offered = setup.provider();
        Carrier current = carrier;
        if (current != null) {
            return current.provider();
        }
        return socket != null ? SocketCarrier.PROVIDER : offered;
    }

    /** Returns the RDMA device that carries the channel, or null if there is none. Any thread may call this. */
    public @Nullable String device() {
        return setup.report().device();
    }

    public @Nullable InetSocketAddress localAddress() {
        return setup.localAddress();
    }

    public @Nullable InetSocketAddress remoteAddress() {
        return setup.remoteAddress();
    }

    public boolean isActive() {
        return active && isOpen();
    }

    public boolean isInputShutdown() {
        SocketCarrier plain = socket;
        return !isOpen() || (plain != null ? plain.isInputShutdown() : reader.isInputShutdown());
    }

    public boolean isOutputShutdown() {
        SocketCarrier plain = socket;
        return !isOpen() || (plain != null ? plain.isOutputShutdown() : outputShutdown);
    }

    @Override
    public boolean isReading() {
        return readInterest.isActive();
    }

    ConnectionSetup setup() {
        return setup;
    }

    public void doBind(SocketAddress address) throws IOException {
        setup.bind(address, handler().sockets());
    }

    public void connect(SocketAddress remote, @Nullable SocketAddress local, ChannelPromise promise) {
        setup.connect(this::handler, remote, local, promise);
    }

    @Override
    public void attach(Carrier attached, long streamOffset) {
        writer = new ChannelWriter(config, requireNonNull(shortcut.outboundBuffer()), streamOffset);
        carrier = attached;
    }

    @Override
    public void activate() {
        active = true;
        carrier().notifyLater(); // Input, an error, or writes that were flushed early may be waiting.
    }

    @Override
    public void activateOn(SocketCarrier connected) {
        ChannelOutboundBuffer early = requireNonNull(netty.outboundBuffer());
        boolean flushed = !early.isEmpty();
        for (int size = -1; size != early.size(); ) {
            size = early.size();
            early.addFlush(); // This can make the channel writable, and a handler may then write more.
        }
        ((PendingBytesPipeline) channel.pipeline()).changeOutboundBuffer(() -> {
            long otherBytes = connected.start(early, flushed);
            socket = connected;
            return otherBytes;
        });
        active = true;
        if (early.isWritable() != channel.isWritable()) {
            LoopTasks.later(eventLoop(), channel.pipeline()::fireChannelWritabilityChanged);
        }
        if (readInterest.isActive()) {
            connected.beginRead();
        }
    }

    @Override
    void onRegistered(TransportIoHandler handler, ChannelPromise promise) {
        SocketCarrier plain = socket;
        if (plain != null) {
            plain.resume(handler.engine().counters());
            promise.setSuccess();
            return;
        }
        Carrier old = carrier;
        if (old == null) {
            setup.onRegistered(handler, promise);
            return;
        }
        Carrier resumed = resumeOrRelay(old);
        resumed.configure();
        resumed.setNotifyPeriodically(isClosePending());
        resumed.notifyLater();
        promise.setSuccess();
    }

    /** Resumes a carrier, or replaces it with a relay if its connection belongs to another loop. */
    private Carrier resumeOrRelay(Carrier old) {
        if (old instanceof StreamCarrier connection && connection.home() != eventLoop()) {
            SocketChannelCore twin = twinFactory.get();
            twin.setup.takeOverWhenRegistered(connection, setup);
            twin.onMove = onMove;
            Carrier relay = RelayCarrier.start(
                    this,
                    new RelayTwin(twin),
                    connection,
                    requireNonNull(writer).takenBytes());
            carrier = relay;
            return relay;
        }
        old.resume();
        return old;
    }

    /** Returns the carrier as {@link #carrierIfAny} does, for a channel that is known to have one. */
    Carrier carrier() {
        return requireNonNull(carrierIfAny());
    }

    /**
     * Returns the carrier for use on the channel's current loop, or null if there is none yet. When a channel moves,
     * Netty runs its operations on the new loop even before the registration there has finished. They must not touch a
     * connection of the old loop, so in that case the relay is set up here.
     */
    private @Nullable Carrier carrierIfAny() {
        Carrier current = carrier;
        boolean hasMoved = !channel.isRegistered()
                && current != null
                && writer != null
                && current.isLeftBehind()
                && eventLoop().inEventLoop();
        return hasMoved ? resumeOrRelay(requireNonNull(current)) : current;
    }

    /** Is called just before Netty queues the task that deregisters the channel. */
    void beforeDeregister() {
        SocketCarrier plain = socket;
        if (plain != null && channel.isRegistered() && isOpen()) {
            plain.detach();
        } else if (channel.isRegistered()) {
            setup.cancelConnect(); // A socket that connected before that task would be left on this loop.
        }
    }

    @Override
    public void doDeregister() {
        shortcut.spillToOutboundBuffer();
        super.doDeregister();
        setup.cancelConnect(); // A connect cannot follow its channel to another loop.
        Carrier current = carrier;
        // A closing channel is not suspended, because it needs notifications to finish waiting for its sends.
        if (current != null && writer != null && isOpen()) {
            current.suspend();
        }
    }

    @Override
    public void onAutoReadCleared() {
        super.onAutoReadCleared();
        if (socket != null) {
            onOptionChanged();
        }
    }

    @Override
    public void onOptionChanged() {
        if (holdsResource() && channel.isRegistered()) {
            ChannelTasks.onOwnLoop(channel, this::configure, () -> {});
        }
    }

    private void configure() {
        if (!channel.isRegistered() || !isOpen()) {
            return;
        }
        SocketCarrier plain = socket;
        if (plain != null) {
            plain.configure();
        } else {
            carrier().configure();
        }
    }

    /**
     * Does all the work that the carrier may have made possible: finishes an accept, completes writes, reads, writes
     * more, and finishes a pending close.
     */
    @Override
    public void onCarrierChange() {
        shortcut.spillToOutboundBuffer();
        Carrier current = carrier;
        ChannelWriter output = writer;
        if (current == null || output == null || !(active || setup.finishAccepting())) {
            return;
        }
        if (channel.isRegistered() && isActive()) {
            dispatching = true;
            try {
                readAndWrite(current, output);
            } finally {
                dispatching = false;
            }
            shortcut.spillToOutboundBuffer();
        }
        output.finishDrainIfDone(current);
    }

    /**
     * The order matches TCP: a request's promise completes before its response is read, and input that has arrived is
     * delivered before a write can fail and close the channel.
     */
    private void readAndWrite(Carrier current, ChannelWriter output) {
        for (PathChange move = current.takeMove(); move != null && isOpen(); move = current.takeMove()) {
            onMove.accept(move);
        }
        if (output.hasFlushed()) {
            output.completeReleasedWrites(current);
        }
        if (isOpen()) {
            reader.readReady(current);
        }
        if (output.hasFlushed()) {
            output.flushWithoutDeferring(writeFlushed);
        }
    }

    public void doBeginRead() {
        Carrier current = carrierIfAny();
        readInterest.request();
        if (current != null && writer != null) {
            reader.beginRead(current);
        }
    }

    public Object filterOutboundMessage(Object message) throws IOException {
        if (writer != null && writer.isEnding()) {
            // The output is ending. Netty fails a write with the same exception once the half-close has finished.
            throw new ClosedChannelException();
        }
        return ChannelWriter.filterMessage(message, config.registeredAllocator());
    }

    /** Takes the place of Netty's {@code flush0}, and decides whether the flushed messages are written now. */
    public void flush0() {
        if (writer != null) {
            writer.onFlush();
        }
        // As with epoll, messages flushed during the handshake wait until it is over. A flush from the listener of a
        // bypassing write is left to the shortcut, which writes once that listener has returned.
        if ((active || !setup.isInProgress()) && !shortcut.isCompleting()) {
            netty.writeFlushed();
        }
    }

    public void doWrite() throws IOException {
        try {
            requireNonNull(writer).write(carrier());
        } catch (IOException e) {
            reader.onWriteFailed(carrier(), e);
            throw e;
        }
    }

    @Override
    public boolean takesWholeBuffers() {
        ChannelWriter output = writer;
        return active && output != null && !output.isWriting() && !output.isEnding() && channel.isRegistered();
    }

    @Override
    public void ensureSpill() {
        if (!dispatching) {
            carrier().notifyLater();
        }
    }

    @Override
    public boolean writeWhole(ByteBuf buffer) {
        return writer != null && writer.writeWhole(carrier(), buffer);
    }

    @Override
    public boolean hasUntakenWrites() {
        return (writer != null && writer.hasUntaken()) || relayHasMore.getAsBoolean();
    }

    @Override
    public void offerWrites() {
        if (writer != null) {
            writer.offer(carrier());
        }
    }

    /** Gives a twin, before it is registered, the means to tell whether more bytes are on their way to it. */
    void setRelayHasMore(BooleanSupplier hasMore) {
        relayHasMore = hasMore;
    }

    FlushedWrites flushedWrites() throws ClosedChannelException {
        return requireNonNull(writer).flushedWrites();
    }

    /** Drops all further input. Any thread may call this. */
    public ChannelFuture shutdownInput(ChannelPromise promise) {
        return whenActive(promise, () -> {
            SocketCarrier plain = socket;
            if (plain != null) {
                plain.shutdownInput(promise);
            } else {
                reader.shutdownInput(carrier());
                promise.trySuccess();
            }
        });
    }

    /** Ends the output once the sends that read the application's buffers have finished. Any thread may call this. */
    public ChannelFuture shutdownOutput(ChannelPromise promise) {
        return whenActive(promise, () -> {
            SocketCarrier plain = socket;
            if (plain != null) {
                plain.shutdownOutput(promise);
            } else {
                shortcut.spillToOutboundBuffer();
                requireNonNull(writer).endOutputThen(carrier(), () -> netty.shutdownOutput(promise));
            }
        });
    }

    /** Ends the output and then the input, and reports the first failure. Any thread may call this. */
    public ChannelFuture shutdown(ChannelPromise promise) {
        shutdownOutput(channel.newPromise())
                .addListener(output -> shutdownInput(channel.newPromise()).addListener(input -> {
                    Throwable cause = output.isSuccess() ? input.cause() : output.cause();
                    if (cause == null) {
                        promise.trySuccess();
                    } else {
                        promise.tryFailure(cause);
                    }
                }));
        return promise;
    }

    private ChannelFuture whenActive(ChannelPromise promise, Runnable action) {
        ChannelTasks.whenActive(channel, action, promise::tryFailure);
        return promise;
    }

    public void doShutdownOutput() {
        outputShutdown = true;
        requireNonNull(writer).detach();
        carrier().output().shutdown();
    }

    @Override
    public void close(ChannelPromise promise, Consumer<ChannelPromise> nettyClose) {
        SocketCarrier plain = socket;
        if (plain != null && isOpen()) {
            plain.prepareToClose();
        }
        shortcut.spillToOutboundBuffer();
        super.close(promise, nettyClose);
    }

    /**
     * Passes the carrier the last bytes before a close. Netty's close releases the buffers of unfinished writes, so it
     * has to wait while a send in place is reading any of them.
     *
     * @return null if the close may go on at once, or else an executor that runs the rest of it when that is safe
     */
    public @Nullable Executor prepareToClose() {
        Carrier current = carrierIfAny();
        ChannelWriter output = writer;
        if (!isActive() || current == null || output == null || config.getSoLinger() == 0) {
            return null;
        }
        markClosed();
        if (output.endOutput(current) || !channel.isRegistered()) {
            return null;
        }
        current.input().shutdown();
        return finish -> output.whenDrained(current, finish);
    }

    @Override
    public boolean isClosePending() {
        return writer != null && writer.isDraining();
    }

    @Override
    public void continueClose() {
        if (isClosePending()) {
            onCarrierChange();
        }
    }

    @Override
    boolean hasPlainSocket() {
        return socket != null;
    }

    @Override
    boolean holdsResource() {
        return carrier != null || socket != null;
    }

    @Override
    void release(Runnable onReleased) {
        setup.close();
        Consumer<@Nullable IOException> onClosed = failure -> {
            setup.report().close();
            if (failure == null) {
                onReleased.run();
            } else {
                failClose(failure);
            }
        };
        SocketCarrier plain = socket;
        Carrier current = carrier;
        if (plain != null) {
            plain.close(onClosed);
        } else if (current == null) {
            onReleased.run();
        } else if (writer != null) {
            ChannelWriter output = writer;
            writer = null;
            output.detach();
            current.close(onClosed);
            output.runDrainActions(); // A half-close that was waiting now fails.
        }
        shortcut.spillToOutboundBuffer();
    }

    @Override
    public String toString() {
        return channel.toString();
    }
}
