package dev.nettyrdma.carrier;

import dev.nettyrdma.connect.Connection;
import dev.nettyrdma.stream.Inbox;
import io.netty.buffer.ByteBuf;
import org.jspecify.annotations.Nullable;

/** Hands the channel what has arrived in its stream's inbox. */
final class StreamInput implements CarrierInput {
    private final Connection connection;
    private final Inbox inbox;

    StreamInput(Connection connection) {
        this.connection = connection;
        inbox = connection.stream().inbox();
    }

    @Override
    public boolean hasInput() {
        return !inbox.isEmpty();
    }

    @Override
    public @Nullable Object readEvent() {
        return inbox.pollEvent();
    }

    @Override
    public @Nullable ByteBuf read() {
        return inbox.poll();
    }

    @Override
    public void readInto(ByteBuf target) {
        inbox.readInto(target);
    }

    @Override
    public void requestMore() {
        // The peer needs no asking. Reads happen in a turn, and the credit for them goes out when that turn ends.
    }

    @Override
    public void shutdown() {
        inbox.discard();
        connection.onStreamChanged();
    }

    @Override
    public boolean hasEnded() {
        return connection.stream().hasPeerFinished();
    }
}
