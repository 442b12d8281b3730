package dev.nettyrdma.carrier;

import dev.nettyrdma.connect.Connection;
import dev.nettyrdma.stream.Inbox;
import io.netty.buffer.ByteBuf;
import org.jspecify.annotations.Nullable;

/** The input of a {@link StreamCarrier}, which reads from the stream's {@link Inbox}. It belongs to the home loop. */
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
        // Nothing to do: the peer sends whenever it has credit. Reads happen during a turn of the loop, and the credit
        // for them is sent when that turn ends.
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
