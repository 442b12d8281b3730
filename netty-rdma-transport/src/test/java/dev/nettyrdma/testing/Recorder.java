package dev.nettyrdma.testing;

import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.RdmaPathEvent;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicLong;

/** Checks that what its channel reads is the {@link Pattern}, and records the events and errors. */
public class Recorder extends ChannelInboundHandlerAdapter {
    /** Events by name, each with the bytes read before it: {@code "inactive@100"}. */
    public final List<String> events = new CopyOnWriteArrayList<>();

    public final List<Throwable> errors = new CopyOnWriteArrayList<>();

    /** The moves to other paths, which are not among the {@link #events}. */
    public final List<RdmaPathEvent> moves = new CopyOnWriteArrayList<>();

    private final AtomicLong received = new AtomicLong();
    private volatile long corruptAt = -1;

    public long received() {
        assertThat(corruptAt).as("the offset of the first wrong buffer").isEqualTo(-1);
        return received.get();
    }

    public void awaitBytes(long count) throws Exception {
        Await.until(count + " bytes have arrived", () -> received() >= count || !errors.isEmpty());
        assertThat(received()).as("bytes received, with errors %s", errors).isEqualTo(count);
    }

    /** Sends the next bytes of the pattern on this recorder's channel, and waits for the peer to send them back. */
    public void assertEchoes(Channel channel, int length) throws Exception {
        long offset = received();
        channel.writeAndFlush(Pattern.bytes(channel.alloc(), offset, length));
        awaitBytes(offset + length);
    }

    public void awaitEvent(String name) throws Exception {
        Await.until(name, () -> events.stream().anyMatch(event -> event.startsWith(name)));
    }

    /** Waits for the channel to close in good order, after exactly this many bytes. */
    public void awaitCleanEnd(long count) throws Exception {
        awaitEvent("inactive");
        assertThat(errors).isEmpty();
        assertThat(received()).isEqualTo(count);
        assertThat(events).filteredOn(event -> event.startsWith("inactive")).containsExactly("inactive@" + count);
    }

    /** Waits for the loss of the link, which is a move where streams can move and else a reset, and returns its cause. */
    public String awaitLoss() throws Exception {
        if (!Environment.MOVES) {
            return awaitFailure().getMessage();
        }
        Await.until("it has moved", () -> !moves.isEmpty() || !errors.isEmpty());
        assertThat(errors).isEmpty();
        return moves.getFirst().reason();
    }

    /** Waits for the channel to close after one error, and returns that. */
    public Throwable awaitFailure() throws Exception {
        awaitEvent("inactive");
        assertThat(errors).hasSize(1);
        assertThat(events).containsExactly("error@" + received(), "inactive@" + received());
        return errors.getFirst();
    }

    @Override
    public void channelRead(ChannelHandlerContext ctx, Object message) {
        ByteBuf buffer = (ByteBuf) message;
        int length = buffer.readableBytes();
        if (corruptAt < 0 && !Pattern.matches(buffer, received.get())) {
            corruptAt = received.get();
        }
        dispose(ctx, buffer);
        received.addAndGet(length);
    }

    /**
     * Disposes of a buffer that has been checked. This zeroes its start first, so that any later use corrupts the
     * stream.
     */
    protected void dispose(ChannelHandlerContext ctx, ByteBuf buffer) {
        buffer.setZero(0, Math.min(buffer.capacity(), 256)).release();
    }

    @Override
    public void userEventTriggered(ChannelHandlerContext ctx, Object event) {
        if (event instanceof RdmaPathEvent move) {
            moves.add(move);
        } else {
            note(event.getClass().getSimpleName());
        }
    }

    @Override
    public void channelInactive(ChannelHandlerContext ctx) {
        note("inactive");
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext ctx, Throwable cause) {
        errors.add(cause);
        note("error");
    }

    private void note(String event) {
        events.add(event + "@" + received.get());
    }
}
