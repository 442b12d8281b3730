package dev.nettyrdma.channel;

import static java.util.Objects.requireNonNull;

import dev.nettyrdma.carrier.Carrier;
import dev.nettyrdma.carrier.CarrierOwner;
import dev.nettyrdma.carrier.RelayCarrier;
import dev.nettyrdma.carrier.StreamCarrier;
import dev.nettyrdma.option.RdmaChannelConfig;
import dev.nettyrdma.provider.Provider;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelPromise;
import io.netty.channel.EventLoop;
import io.netty.channel.socket.SocketChannel;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.nio.channels.ClosedChannelException;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The machinery behind {@code RdmaChannel}. {@link ConnectionSetup} gets it a {@link Carrier}. From then on {@link
 * ChannelReader} and {@link ChannelWriter} move the bytes between that and the pipeline, and this class orders their work.
 */
public final class SocketChannelCore extends ChannelCore
        implements CarrierOwner, ConnectionSetup.Owner, WriteShortcut.Target {
    private final NettyUnsafe netty;
    private final Supplier<SocketChannelCore> twins;
    private final RdmaChannelConfig config;
    private final ConnectionSetup setup;
    private final ChannelReader reader;
    private final WriteShortcut shortcut;
    private final Runnable writeFlushed;

    private volatile boolean active;
    private volatile boolean outputShutdown;
    private volatile @Nullable Carrier carrier;

    /** Exists from the time the channel has a carrier until it is closed. */
    private @Nullable ChannelWriter writer;

    /**
     * Makes the core of a channel. This runs inside Netty's constructor, when the channel has no pipeline yet.
     *
     * @param twins makes another channel, for the case that this one moves to another loop; see {@link RelayCarrier}
     */
    public SocketChannelCore(
            SocketChannel channel,
            NettyUnsafe netty,
            ByteBufAllocator registeredAllocator,
            Supplier<SocketChannelCore> twins) {
        super(channel);
        this.netty = netty;
        this.twins = twins;
        config = new RdmaChannelConfig(channel, this, registeredAllocator);
        setup = new ConnectionSetup(channel, netty, this);
        reader = new ChannelReader(channel, config, interest);
        shortcut = new WriteShortcut(channel, netty, this);
        writeFlushed = netty::writeFlushed;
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
        return shortcut;
    }

    /** Returns the provider that carries the channel, or null before that is known. Any thread may ask. */
    public @Nullable Provider provider() {
        Carrier current = carrier;
        return current != null ? current.provider() : setup.provider();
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
        return reader.isInputShutdown() || !isOpen();
    }

    public boolean isOutputShutdown() {
        return outputShutdown || !isOpen();
    }

    @Override
    public boolean isReading() {
        return interest.isActive();
    }

    ConnectionSetup setup() {
        return setup;
    }

    public void doBind(SocketAddress address) throws IOException {
        setup.bind(Addresses.resolved(address));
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
    void onRegistered(TransportIoHandler handler, ChannelPromise promise) {
        Carrier old = carrier;
        if (old == null) {
            setup.onRegistered(handler, promise);
            return;
        }
        Carrier resumed = resumeOnOwnLoop(old);
        resumed.configure();
        resumed.setNotifyPeriodically(isClosePending());
        resumed.notifyLater();
        promise.setSuccess();
    }

    /** Resumes a carrier, or replaces it with a relay if its connection belongs to another loop. */
    private Carrier resumeOnOwnLoop(Carrier old) {
        if (old instanceof StreamCarrier connection && connection.home() != eventLoop()) {
            SocketChannelCore twin = twins.get();
            twin.setup.takeOverWhenRegistered(connection, setup);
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

    Carrier carrier() {
        return requireNonNull(carrierIfAny());
    }

    /** Netty runs a moving channel's operations on the new loop even before it is registered there, so this checks. */
    private @Nullable Carrier carrierIfAny() {
        Carrier current = carrier;
        boolean hasMoved = !channel.isRegistered()
                && current instanceof StreamCarrier connection
                && connection.isOutOfReach()
                && eventLoop().inEventLoop();
        return hasMoved ? resumeOnOwnLoop(requireNonNull(current)) : current;
    }

    @Override
    public void doDeregister() {
        shortcut.spillToOutboundBuffer();
        super.doDeregister();
        setup.cancelConnect(); // A connect cannot follow its channel to another loop.
        Carrier current = carrier;
        if (current != null
                && writer != null
                && isOpen()) { // A close that is waiting for sends still needs its carrier.
            current.suspend();
        }
    }

    @Override
    public void onOptionChanged() {
        if (carrier != null && channel.isRegistered()) {
            Runnable configure = () -> {
                if (channel.isRegistered() && isOpen()) {
                    carrier().configure();
                }
            };
            ChannelTasks.onOwnLoop(channel, configure, () -> {});
        }
    }

    @Override
    public void onCarrierChange() {
        shortcut.spillToOutboundBuffer();
        Carrier current = carrier;
        ChannelWriter output = writer;
        if (current == null || output == null || !(active || setup.finishAccepting())) {
            return;
        }
        if (channel.isRegistered() && isActive()) {
            // As on TCP, a request's promise completes before its answer is read, and input comes before a write's
            // error.
            output.completeFinished(current);
            if (isOpen()) {
                reader.readReady(current);
            }
            output.flushInTurn(writeFlushed);
        }
        output.runIfSettled(current);
    }

    public void doBeginRead() {
        Carrier current = carrierIfAny();
        interest.request();
        if (current != null) {
            reader.beginRead(current);
        }
    }

    public Object filterOutboundMessage(Object message) throws IOException {
        if (writer != null && writer.isEnding()) {
            throw new ClosedChannelException(); // Netty says the same once the half-close has finished.
        }
        return ChannelWriter.admit(message, config.registeredAllocator());
    }

    /** Takes the place of Netty's {@code flush0}, and decides whether the flushed messages are written now. */
    public void flush0() {
        if (writer != null) {
            writer.onFlush();
        }
        // As with epoll, what is flushed during the handshake waits for its end.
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
    public boolean isMerging() {
        return writer != null && !writer.isWriting() && carrier().output().isMerging();
    }

    @Override
    public boolean merge(ByteBuf buffer) {
        return writer != null && writer.merge(carrier(), buffer);
    }

    FlushedWrites flushedWrites() throws ClosedChannelException {
        return requireNonNull(writer).flushedWrites();
    }

    /** Drops all further input. Any thread may call this. */
    public ChannelFuture shutdownInput(ChannelPromise promise) {
        return whenActive(promise, () -> {
            reader.shutdownInput(carrier());
            promise.trySuccess();
        });
    }

    /** Ends the output once the sends that read the application's buffers have finished. Any thread may call this. */
    public ChannelFuture shutdownOutput(ChannelPromise promise) {
        return whenActive(promise, () -> {
            shortcut.spillToOutboundBuffer();
            requireNonNull(writer).endThen(carrier(), () -> netty.shutdownOutput(promise));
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
        shortcut.spillToOutboundBuffer();
        super.close(promise, nettyClose);
    }

    /**
     * Hands the carrier the last bytes. Netty's close releases the unfinished writes' buffers, so it has to wait while the
     * device is reading any in place.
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
        if (output.end(current) || !channel.isRegistered()) {
            return null;
        }
        current.input().shutdown();
        return finish -> output.whenSettled(current, finish);
    }

    @Override
    public boolean isClosePending() {
        return writer != null && writer.isSettling();
    }

    @Override
    public void continueClose() {
        if (isClosePending()) {
            onCarrierChange();
        }
    }

    @Override
    boolean holdsResource() {
        return carrier != null;
    }

    @Override
    void release(Runnable onReleased) {
        setup.close();
        Carrier current = carrier;
        if (current == null) {
            onReleased.run();
        } else if (writer != null) {
            ChannelWriter output = writer;
            writer = null;
            output.detach();
            current.close(onReleased);
            output.stopSettling(); // A half-close that was waiting now fails.
        }
        shortcut.spillToOutboundBuffer();
    }

    @Override
    public String toString() {
        return channel.toString();
    }
}
