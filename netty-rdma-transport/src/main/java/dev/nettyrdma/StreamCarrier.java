package dev.nettyrdma;

import dev.nettyrdma.connect.Connection;
import dev.nettyrdma.loop.LoopTasks;
import dev.nettyrdma.rma.OneSidedAccess;
import dev.nettyrdma.rma.Region;
import dev.nettyrdma.rma.Transfer;
import dev.nettyrdma.stream.Sink;
import dev.nettyrdma.stream.Source;
import dev.nettyrdma.stream.Stream;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.channel.EventLoop;
import io.netty.util.concurrent.Promise;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.net.InetSocketAddress;
import java.net.SocketException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/** Carries a channel over a libfabric connection, on the loop that the connection was made on. */
final class StreamCarrier implements Carrier {
    private static final System.Logger LOGGER = System.getLogger(StreamCarrier.class.getName());
    private static final AtomicBoolean TRAFFIC_CLASS_REPORTED = new AtomicBoolean();
    private static final int MIN_WINDOW = 4 << 10;
    private static final long ABORT_NANOS = TimeUnit.SECONDS.toNanos(1);
    private static final long MIN_CLOSE_NANOS = TimeUnit.SECONDS.toNanos(60);

    private final Reader reader;
    private final Connection connection;
    private final Stream stream;
    private final EventLoop home;

    /** What has been written since the peer closed, and so went nowhere. */
    private long droppedBytes;

    private boolean peerWouldHaveReset;

    /** Stands for the channel towards its stream, from before the connection exists. */
    static final class Reader implements Sink {
        private RdmaChannel channel;
        private boolean suspended;

        Reader(RdmaChannel channel) {
            this.channel = channel;
        }

        int window() {
            return Math.max(MIN_WINDOW, channel.config().getReceiveBufferSize());
        }

        @Override
        public boolean isReading() {
            return !suspended && channel.isReading();
        }

        @Override
        public ByteBufAllocator allocator() {
            return channel.alloc();
        }

        /** What waits for a paused reader may wait long, so it stays out of registered memory. */
        @Override
        public ByteBuf allocate(int capacity) {
            ByteBufAllocator allocator = allocator();
            return allocator instanceof RdmaByteBufAllocator && !isReading()
                    ? ByteBufAllocator.DEFAULT.directBuffer(capacity)
                    : allocator.directBuffer(capacity);
        }
    }

    StreamCarrier(Reader reader, Connection connection, EventLoop home) {
        this.reader = reader;
        this.connection = connection;
        stream = connection.stream();
        this.home = home;
        connection.observe(this::onChange);
    }

    private void onChange() {
        peerWouldHaveReset = droppedBytes > 0;
        if (!reader.suspended) {
            reader.channel.onCarrierChange();
        }
    }

    boolean hasSettled() {
        return connection.hasSettled();
    }

    @Override
    public String provider() {
        return connection.provider().toString();
    }

    @Override
    public @Nullable InetSocketAddress localAddress() {
        return connection.localAddress();
    }

    @Override
    public void configure() {
        stream.inbox().setWindow(reader.window());
        connection.setLivenessTimeout(livenessNanos());
        connection.onStreamChanged();
        String warning = connection.provider().trafficClassWarning();
        if (warning != null
                && reader.channel.config().getTrafficClass() != 0
                && !TRAFFIC_CLASS_REPORTED.getAndSet(true)) {
            LOGGER.log(Level.WARNING, warning + " This is logged once.");
        }
    }

    private long livenessNanos() {
        return TimeUnit.MILLISECONDS.toNanos(reader.channel.options().get(RdmaChannelOption.LIVENESS_TIMEOUT_MILLIS));
    }

    @Override
    public void notifyLater() {
        connection.notifyLater();
    }

    @Override
    public void setHeartbeat(boolean on) {
        connection.setNotifyOnTick(on);
    }

    @Override
    public boolean hasInput() {
        return !stream.inbox().isEmpty();
    }

    @Override
    public @Nullable Object readEvent() {
        return stream.inbox().pollEvent();
    }

    @Override
    public @Nullable ByteBuf read() {
        return stream.inbox().poll();
    }

    @Override
    public void readInto(ByteBuf target) {
        stream.inbox().readInto(target);
    }

    @Override
    public void onReadComplete() {
        // Reads happen in a turn, at whose end the credit goes out.
    }

    @Override
    public void shutdownInput() {
        stream.inbox().discard();
        connection.onStreamChanged();
    }

    @Override
    public boolean hasInputEnded() {
        return stream.hasPeerFinished();
    }

    @Override
    public @Nullable IOException failure() {
        return stream.failure();
    }

    @Override
    public void write(Source source) throws IOException {
        if (!source.hasData()) {
            return;
        }
        connection.prepareToWrite();
        if (stream.hasEnded()) {
            drop(source);
            return;
        }
        try {
            stream.write(source);
            interleave(source);
        } finally {
            connection.onStreamChanged();
        }
    }

    @Override
    public boolean isMerging() {
        return !reader.suspended && stream.isMerging();
    }

    @Override
    public boolean merge(ByteBuf buffer) {
        return stream.merge(buffer);
    }

    /** Posts the one-sided transfers whose turn has come, and takes the bytes behind them. */
    private void interleave(Source source) throws IOException {
        OneSidedAccess oneSided = connection.oneSided();
        while (oneSided != null && oneSided.advance()) {
            stream.write(source);
        }
    }

    @Override
    public void writeLast(Source source) throws IOException {
        if (stream.hasEnded() || !source.hasData()) {
            drop(source);
            return;
        }
        try {
            stream.write(source);
            interleave(source);
            connection.endOneSided();
            stream.writeLast(source);
        } finally {
            connection.onStreamChanged();
        }
    }

    /**
     * On TCP, writes to a peer that has closed succeed until its reset comes back. Programs lean on that: a failed write
     * closes the channel, and the peer's last bytes would go unread.
     */
    private void drop(Source source) throws IOException {
        IOException failure = stream.failure();
        while (source.hasData()) {
            if (failure != null) {
                throw failure;
            }
            long allowed = stream.byteCredit() - droppedBytes;
            if (allowed <= 0
                    || source.buffer() == null
                    || (peerWouldHaveReset && !(hasInput() && reader.isReading()))) {
                throw new SocketException("Broken pipe: the peer has closed the connection");
            }
            int length = (int) Math.min(source.remaining(), allowed);
            source.skip(length);
            droppedBytes += length;
            connection.notifyLater();
        }
    }

    @Override
    public boolean finishesWrites() {
        return true;
    }

    @Override
    public long takenBytes() {
        return stream.takenBytes() + droppedBytes;
    }

    /** A send that was under way when the peer closed in good order is as good as any other that it did not read. */
    @Override
    public long releasedBytes() {
        return stream.hasEnded() && stream.failure() == null ? takenBytes() : stream.releasedBytes();
    }

    @Override
    public void shutdownOutput() {
        connection.endOneSided();
        stream.shutdownOutput();
        stream.endTurn();
    }

    @Override
    public void expose(Region region, Promise<Region.Key> promise) throws IOException {
        connection.startOneSided().expose(region, promise);
    }

    @Override
    public void submit(Transfer transfer, FlushedWrites flushed) throws IOException {
        connection.startOneSided().submit(transfer, flushed.flushedBytes());
    }

    @Override
    public void close(Runnable onClosed) {
        if (!home.inEventLoop()) {
            if (!LoopTasks.later(home, () -> close(onClosed))) {
                onClosed.run(); // The connection goes with its loop.
            }
            return;
        }
        int linger = reader.channel.config().getSoLinger();
        boolean wasOpen = !stream.hasEnded();
        long timeout = linger > 0 ? TimeUnit.SECONDS.toNanos(linger) : Math.max(MIN_CLOSE_NANOS, livenessNanos());
        connection.close(linger == 0, linger == 0 ? ABORT_NANOS : timeout);
        Runnable finish = () -> {
            if (stream.hasEnded()) {
                connection.observe(() -> {});
                if (wasOpen && connection.isEstablished() && stream.failure() != null) {
                    LOGGER.log(
                            Level.DEBUG,
                            () -> reader.channel + " may not have delivered its last bytes: " + stream.failure());
                }
                onClosed.run();
            }
        };
        connection.observe(finish);
        finish.run();
    }

    @Override
    public void suspend() {
        reader.suspended = true;
    }

    @Override
    public boolean isOutOfReach() {
        return reader.suspended && !home.inEventLoop();
    }

    /** An endpoint cannot leave its domain, so on another loop the channel is relayed through a twin on this one. */
    @Override
    public Carrier resume(EventLoop loop) {
        if (loop != home) {
            return ChannelCarrier.relay(reader.channel, this, home);
        }
        reader.suspended = false;
        return this;
    }

    /** Serves another channel from now on. For the connection's own loop. */
    void transferTo(RdmaChannel twin) {
        connection.setNotifyOnTick(false);
        reader.channel = twin;
        reader.suspended = false;
    }
}
