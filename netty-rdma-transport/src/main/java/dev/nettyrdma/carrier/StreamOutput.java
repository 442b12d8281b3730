package dev.nettyrdma.carrier;

import dev.nettyrdma.connect.Connection;
import dev.nettyrdma.rma.OneSidedAccess;
import dev.nettyrdma.stream.Source;
import dev.nettyrdma.stream.Stream;
import io.netty.buffer.ByteBuf;
import java.io.IOException;
import java.net.SocketException;

/**
 * The output of a {@link StreamCarrier}, which passes the channel's flushed bytes to the stream. After the peer has
 * closed, it makes writes succeed and fail as they would on TCP. It belongs to the home loop.
 */
final class StreamOutput implements CarrierOutput {
    private final Connection connection;
    private final Stream stream;
    private final StreamSink sink;

    /** How many bytes were written after the peer closed, and so were discarded. */
    private long droppedBytes;

    /** Set once a turn has passed since the first dropped byte. By then a TCP peer would have answered with a reset. */
    private boolean peerWouldHaveReset;

    private long takenAtDispatch;
    private int messagesSinceDispatch;

    StreamOutput(Connection connection, StreamSink sink) {
        this.connection = connection;
        this.sink = sink;
        stream = connection.stream();
    }

    /** Notes that a new turn of the loop has reached this connection. It is called before the owner is notified. */
    void onDispatch() {
        peerWouldHaveReset = droppedBytes > 0;
        takenAtDispatch = stream.takenBytes();
        messagesSinceDispatch = 0;
    }

    private boolean hasUsedUpTurn() {
        return stream.takenBytes() - takenAtDispatch + (long) messagesSinceDispatch * MESSAGE_COST >= BYTES_PER_TURN;
    }

    @Override
    public void write(Source source) throws IOException {
        if (!source.hasData()) {
            return;
        }
        if (hasUsedUpTurn()) {
            connection.notifyLater();
            return;
        }
        connection.prepareToWrite();
        if (stream.hasEnded()) {
            dropAfterPeerClose(source);
            return;
        }
        int messagesBefore = source.takenMessages();
        try {
            stream.write(source);
            postTransfersAndWrite(source);
        } finally {
            messagesSinceDispatch += source.takenMessages() - messagesBefore;
            connection.onStreamChanged();
        }
    }

    @Override
    public boolean writeWhole(ByteBuf buffer) {
        messagesSinceDispatch++;
        if (hasUsedUpTurn() || !stream.writeWhole(buffer)) {
            return false;
        }
        connection.onSmallWrite();
        return true;
    }

    /**
     * Posts the one-sided transfers whose preceding bytes have all been taken, and then writes the bytes that were
     * waiting behind them. This keeps transfers and bytes in the order in which the application issued them.
     */
    private void postTransfersAndWrite(Source source) throws IOException {
        OneSidedAccess oneSided = connection.oneSided();
        while (oneSided != null && oneSided.sendPending()) {
            stream.write(source);
        }
    }

    @Override
    public void writeLast(Source source) throws IOException {
        try {
            takeLast(source);
        } finally {
            stream.letGoOfSharedBuffers();
        }
    }

    private void takeLast(Source source) throws IOException {
        if (stream.hasEnded() || !source.hasData()) {
            dropAfterPeerClose(source);
            return;
        }
        try {
            stream.write(source);
            postTransfersAndWrite(source);
            connection.endOneSided();
            if (!stream.hasEnded()) {
                stream.writeLast(source);
            }
        } finally {
            connection.onStreamChanged();
        }
    }

    /**
     * Handles a write to a stream that has ended. If the stream broke, this throws its failure. If the peer closed
     * cleanly, it discards the bytes for a short while and then fails with "Broken pipe".
     *
     * <p>On TCP, writes to a peer that has closed succeed until its reset comes back. Programs rely on that, because a
     * failed write closes the channel and the peer's last bytes would go unread. So writes succeed here until the next
     * turn, and beyond it while the channel is still reading those bytes. They fail earlier if they exceed the peer's
     * window, or come from a file.
     */
    private void dropAfterPeerClose(Source source) throws IOException {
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

    /**
     * Returns how many bytes have been released, which is all of them once the peer has closed cleanly. A send that was
     * in flight then counts as successful, like any other write that the peer did not read.
     */
    @Override
    public long releasedBytes() {
        return stream.hasEnded() && stream.failure() == null ? takenBytes() : stream.releasedBytes();
    }

    @Override
    public void shutdown() {
        connection.endOneSided();
        stream.letGoOfSharedBuffers();
        stream.shutdownOutput();
        stream.endTurn();
    }
}
