package dev.nettyrdma.carrier;

import dev.nettyrdma.connect.Connection;
import dev.nettyrdma.rma.OneSidedAccess;
import dev.nettyrdma.stream.Source;
import dev.nettyrdma.stream.Stream;
import io.netty.buffer.ByteBuf;
import java.io.IOException;
import java.net.SocketException;

/** Feeds the channel's flushed bytes to its stream, and imitates TCP when the peer has closed. */
final class StreamOutput implements CarrierOutput {
    private final Connection connection;
    private final Stream stream;
    private final StreamSink sink;

    /** How many bytes have been written since the peer closed, and so went nowhere. */
    private long droppedBytes;

    /** Set once a turn has passed since the first dropped byte. By then a TCP peer would have answered with a reset. */
    private boolean peerWouldHaveReset;

    StreamOutput(Connection connection, StreamSink sink) {
        this.connection = connection;
        this.sink = sink;
        stream = connection.stream();
    }

    /** Marks the start of a dispatch to this connection. */
    void onDispatch() {
        peerWouldHaveReset = droppedBytes > 0;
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
        return !sink.suspended && stream.isMerging();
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
                    || (peerWouldHaveReset && !(!stream.inbox().isEmpty() && sink.isReading()))) {
                throw new SocketException("Broken pipe: the peer has closed the connection");
            }
            int length = (int) Math.min(source.remaining(), allowed);
            source.skip(length);
            droppedBytes += length;
            connection.notifyLater();
        }
    }

    @Override
    public boolean releasesPromptly() {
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
    public void shutdown() {
        connection.endOneSided();
        stream.shutdownOutput();
        stream.endTurn();
    }
}
