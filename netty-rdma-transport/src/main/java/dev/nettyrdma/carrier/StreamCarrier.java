package dev.nettyrdma.carrier;

import dev.nettyrdma.connect.Connection;
import dev.nettyrdma.connect.Mover;
import dev.nettyrdma.loop.Counter;
import dev.nettyrdma.loop.Hints;
import dev.nettyrdma.loop.LoopTasks;
import dev.nettyrdma.option.TransportOptions;
import dev.nettyrdma.path.PathChange;
import dev.nettyrdma.provider.Provider;
import dev.nettyrdma.rma.Region;
import dev.nettyrdma.rma.Transfer;
import dev.nettyrdma.status.Traffic;
import dev.nettyrdma.stream.Source;
import dev.nettyrdma.stream.Stream;
import io.netty.channel.EventLoop;
import io.netty.util.concurrent.Promise;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.net.InetSocketAddress;
import java.net.SocketException;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Carries a channel over a libfabric {@link Connection}. The connection's endpoint belongs to a domain of the loop that
 * made it, its <em>home loop</em>, and only that loop may use it. A channel on another loop needs a
 * {@link RelayCarrier}.
 */
public final class StreamCarrier implements Carrier, OneSidedCarrier, Traffic {
    private static final System.Logger LOGGER = System.getLogger(StreamCarrier.class.getName());
    private static final AtomicBoolean TRAFFIC_CLASS_REPORTED = new AtomicBoolean();

    /** How long a close with {@code SO_LINGER} 0 waits for the sends in flight. */
    private static final long ABORT_NANOS = TimeUnit.SECONDS.toNanos(1);

    /**
     * How long a close without {@code SO_LINGER} waits for the peer's acknowledgement, unless the liveness timeout is
     * longer.
     */
    private static final long MIN_CLOSE_NANOS = TimeUnit.SECONDS.toNanos(60);

    private final StreamSink sink;
    private final Connection connection;
    private final Stream stream;
    private final EventLoop home;
    private final StreamInput input;
    private final StreamOutput output;

    /** Takes over a connection, which must have been made with the given sink on the given loop. */
    public StreamCarrier(StreamSink sink, Connection connection, EventLoop home) {
        this.sink = sink;
        this.connection = connection;
        this.home = home;
        stream = connection.stream();
        input = new StreamInput(connection);
        output = new StreamOutput(connection, sink);
        connection.setObserver(this::onChange);
    }

    private void onChange() {
        output.onDispatch();
        if (!sink.suspended) {
            sink.owner.onCarrierChange();
        }
    }

    /** Tells whether the handshake is over, whether it succeeded or not. */
    public boolean isHandshakeDone() {
        return connection.isHandshakeDone();
    }

    /** Tells whether the handshake has succeeded, whatever has happened since. */
    public boolean isEstablished() {
        return connection.isEstablished();
    }

    /** Returns the loop that made the connection. */
    public EventLoop home() {
        return home;
    }

    @Override
    public Provider provider() {
        return connection.provider();
    }

    @Override
    public @Nullable String device() {
        return connection.device();
    }

    /** Returns what moves the stream, or null if it cannot move. */
    public @Nullable Mover mover() {
        return connection.mover();
    }

    @Override
    public @Nullable PathChange takeMove() {
        Mover mover = connection.mover();
        return mover == null ? null : mover.log().take();
    }

    @Override
    public String path() {
        return Objects.toString(connection.ends(), "");
    }

    @Override
    public List<String> moves() {
        Mover mover = connection.mover();
        return mover == null
                ? List.of()
                : mover.log().latest().stream().map(PathChange::toString).toList();
    }

    @Override
    public @Nullable String whyNotOnFabric() {
        Mover mover = connection.mover();
        return mover == null ? null : mover.whyNotOnFabric();
    }

    @Override
    public long bytesSent() {
        return stream.takenBytes();
    }

    @Override
    public long bytesReceived() {
        return stream.inbox().arrivedBytes();
    }

    @Override
    public @Nullable InetSocketAddress localAddress() {
        return connection.localAddress();
    }

    @Override
    public CarrierInput input() {
        return input;
    }

    @Override
    public CarrierOutput output() {
        return output;
    }

    @Override
    public void configure() {
        stream.inbox().setWindow(sink.window());
        connection.setLivenessTimeout(livenessNanos());
        connection.setExitWriter(sink.owner.config().getSoLinger() == 0 ? null : sink);
        connection.onStreamChanged();
        String warning = connection.provider().trafficClassWarning();
        if (warning != null && sink.owner.config().getTrafficClass() != 0 && !TRAFFIC_CLASS_REPORTED.getAndSet(true)) {
            LOGGER.log(Hints.level(), warning + " This is logged once.");
        }
    }

    private long livenessNanos() {
        return TimeUnit.MILLISECONDS.toNanos(
                sink.owner.config().options().get(TransportOptions.LIVENESS_TIMEOUT_MILLIS));
    }

    @Override
    public void notifyLater() {
        connection.notifyLater();
    }

    @Override
    public void setNotifyPeriodically(boolean on) {
        connection.setNotifyOnTick(on);
    }

    @Override
    public @Nullable IOException failure() {
        return stream.failure();
    }

    @Override
    public void expose(Region region, Promise<Region.Key> promise) throws IOException {
        Mover mover = connection.mover();
        if (mover == null) {
            connection.startOneSided().expose(region, promise);
            return;
        }
        mover.whenSettled(() -> {
            try {
                connection.startOneSided().expose(region, promise);
            } catch (IOException | RuntimeException e) {
                promise.tryFailure(e);
            }
        });
    }

    @Override
    public void submit(Transfer transfer, Source flushed, long flushedEnd) throws IOException {
        connection.startOneSided().submit(transfer, flushedEnd);
    }

    @Override
    public void close(Consumer<@Nullable IOException> onClosed) {
        int linger = sink.owner.config().getSoLinger();
        if (!home.inEventLoop()) {
            if (!LoopTasks.later(home, () -> close(onClosed))) {
                // The home loop has terminated, and closes its connections as it does so.
                discardInputAfterHomeLoop();
                onClosed.accept(linger > 0 ? HiddenChannel.closedWithFirstLoop() : null);
            }
            return;
        }
        long timeout = linger > 0 ? TimeUnit.SECONDS.toNanos(linger) : Math.max(MIN_CLOSE_NANOS, livenessNanos());
        connection.close(linger == 0, linger == 0 ? ABORT_NANOS : timeout);
        Runnable finish = () -> {
            if (connection.isReleased()) {
                connection.setObserver(() -> {});
                IOException doubt = linger == 0 ? null : checkDelivery();
                onClosed.accept(linger > 0 ? doubt : null);
            }
        };
        connection.setObserver(finish);
        finish.run();
    }

    /**
     * Frees the unread input once the home loop, which takes no more tasks, has ended. That loop no longer knows of a
     * stream that ended before it. Any thread may call this.
     */
    void discardInputAfterHomeLoop() {
        home.terminationFuture().addListener(terminated -> stream.inbox().discard());
    }

    /** Counts and describes an ended stream whose peer has not confirmed every byte. Returns null if it has. */
    private @Nullable IOException checkDelivery() {
        long confirmed = stream.confirmedBytes();
        long inDoubt = output.takenBytes() - confirmed;
        if (inDoubt == 0) {
            return null;
        }
        IOException failure = stream.failure();
        IOException doubt =
                new SocketException("The last " + inDoubt + " bytes may not have reached the peer, nor any write"
                        + " that failed. It has confirmed the first " + confirmed
                        + "; check with it before you send the rest again. "
                        + "Cause: " + (failure == null ? "the peer's close" : failure.getMessage()));
        doubt.initCause(failure);
        connection.counters().increment(Counter.UNCLEAN_CLOSES);
        LOGGER.log(Level.DEBUG, () -> sink.owner + " closed. " + doubt.getMessage());
        return doubt;
    }

    @Override
    public void suspend() {
        sink.suspended = true;
    }

    /** Resumes notifications. The channel must be registered with its {@link #home} loop again. */
    @Override
    public void resume() {
        sink.suspended = false;
    }

    @Override
    public boolean isLeftBehind() {
        return sink.suspended && !home.inEventLoop();
    }

    /** Makes the twin of a {@link RelayCarrier} the owner of this carrier. This is called on the home loop. */
    public void transferTo(CarrierOwner twin) {
        connection.setNotifyOnTick(false);
        sink.owner = twin;
        sink.suspended = false;
    }
}
