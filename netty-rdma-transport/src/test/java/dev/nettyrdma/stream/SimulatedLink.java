package dev.nettyrdma.stream;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import java.net.SocketException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * A link with no native code. It fails the test for whatever would break a verbs connection, such as a send with no
 * posted receive, and is as slow as libfabric may be: a send reads its buffers as late as it can, its completion comes
 * before or after its arrival, and a close loses all that is under way.
 */
final class SimulatedLink implements Link {
    private final Geometry geometry;
    private final List<ByteBuf> allocated = new ArrayList<>();
    private final ArrayDeque<ByteBuf> receives = new ArrayDeque<>();
    private final ArrayDeque<Send> unfinished = new ArrayDeque<>();
    private final ArrayDeque<Send> onWire = new ArrayDeque<>();
    private final List<Attached> attached = new ArrayList<>();
    private ByteBuf unsent;

    SimulatedLink peer;
    Leg leg;
    boolean closed;
    boolean shortOfMemory;

    int framesSent;

    /** Whether all that is sent from now on vanishes. A send may still complete, as if only the peer's adapter had it. */
    boolean cut;

    /** The only send buffer while memory is short. */
    private ByteBuf spare;

    /** A range of the writer's buffer, which follows the first {@code position} bytes of the frame's own. */
    private record Attached(int position, ByteBuf range) {}

    private static final class Send {
        final List<Attached> attached = new ArrayList<>();
        ByteBuf frame;
        byte[] own;
        byte[] bytes;

        /** Returns the pieces of memory that a device would gather. */
        List<ByteBuf> pieces() {
            List<ByteBuf> pieces = new ArrayList<>();
            int start = 0;
            for (Attached next : attached) {
                pieces.add(frame.slice(start, next.position - start));
                pieces.add(next.range);
                start = next.position;
            }
            pieces.add(frame.slice(start, frame.writerIndex() - start));
            pieces.removeIf(piece -> !piece.isReadable());
            return pieces;
        }

        byte[] read() {
            if (bytes == null) {
                require(Arrays.equals(own, ByteBufUtil.getBytes(frame)), "a frame stays as it was sent");
                ByteBuf whole = Unpooled.buffer(0);
                pieces().forEach(piece -> whole.writeBytes(piece, 0, piece.readableBytes()));
                bytes = ByteBufUtil.getBytes(whole);
            }
            return bytes;
        }

        void release() {
            frame.release();
            attached.forEach(next -> next.range.release());
        }
    }

    SimulatedLink(Geometry geometry) {
        this.geometry = geometry;
    }

    static void require(boolean condition, String rule) {
        if (!condition) {
            throw new AssertionError("Broken: " + rule);
        }
    }

    /** Returns a buffer that is filled with junk, and records it for {@link #isLeaking}. */
    ByteBuf allocate(int capacity) {
        byte[] bytes = new byte[capacity];
        Arrays.fill(bytes, (byte) 0xDE);
        ByteBuf buffer = Unpooled.wrappedBuffer(bytes).clear();
        allocated.removeIf(old -> old.refCnt() == 0);
        allocated.add(buffer);
        return buffer;
    }

    boolean isLeaking() {
        return allocated.stream().anyMatch(buffer -> buffer.refCnt() > 0);
    }

    int postedBytes() {
        return receives.stream().mapToInt(ByteBuf::capacity).sum();
    }

    @Override
    public boolean postReceive(boolean large) {
        if (!shortOfMemory) {
            repostReceive(allocate(large ? geometry.largeSlotSize() : geometry.smallSlotSize()));
        }
        return !shortOfMemory;
    }

    @Override
    public void repostReceive(ByteBuf frame) {
        require(!closed, "nothing is posted after the close");
        require(receives.size() < geometry.queueDepth(), "the receive queue is not exceeded");
        receives.add(frame.clear());
    }

    @Override
    public boolean mayLend() {
        return true;
    }

    @Override
    public ByteBuf lend(ByteBuf frame, ByteBufAllocator allocator) {
        return frame.slice();
    }

    @Override
    public ByteBuf newFrame(int wantedCapacity) {
        require(unsent == null, "one frame is filled at a time");
        if (!shortOfMemory || (unfinished.isEmpty() && (spare == null || spare.refCnt() == 0))) {
            boolean large = wantedCapacity > geometry.smallSlotSize() && !shortOfMemory;
            unsent = allocate(large ? geometry.largeSlotSize() : geometry.smallSlotSize());
            spare = shortOfMemory ? unsent : spare;
        }
        return unsent;
    }

    /** The simulation marks the buffers that stand for registered ones as read-only. */
    @Override
    public boolean canSendInPlace(ByteBuf buffer, boolean isReply) {
        return buffer.isReadOnly() && !shortOfMemory;
    }

    @Override
    public long register(ByteBuf buffer) {
        return 0;
    }

    @Override
    public int maxPieces() {
        return 4;
    }

    @Override
    public void attach(ByteBuf frame, ByteBuf buffer, int index, int length, long descriptor) {
        attached.add(new Attached(frame.writerIndex(), buffer.retainedSlice(index, length)));
    }

    @Override
    @SuppressWarnings("ReferenceEquality")
    public void send(ByteBuf frame) {
        require(!closed, "nothing is posted after the close");
        require(frame == unsent, "a send is from a registered buffer");
        require(unfinished.size() < geometry.queueDepth(), "the send queue is not exceeded");
        Send send = new Send();
        send.frame = frame;
        send.own = ByteBufUtil.getBytes(frame);
        send.attached.addAll(attached);
        attached.clear();
        List<ByteBuf> pieces = send.pieces();
        require(pieces.size() <= maxPieces(), "a send has no more pieces than the device gathers");
        if (!peer.closed && !cut) {
            require(onWire.size() < peer.receives.size(), "a send has a posted receive");
            ByteBuf slot =
                    peer.receives.stream().skip(onWire.size()).findFirst().orElseThrow();
            require(
                    pieces.stream().mapToInt(ByteBuf::readableBytes).sum() <= slot.capacity(),
                    "a send fits its receive");
        }
        unsent = null;
        unfinished.add(send);
        framesSent++;
        onWire.add(send);
    }

    @Override
    public void close() {
        require(!closed, "a link is closed once");
        closed = true;
        onWire.clear();
        unfinished.forEach(Send::release);
        unfinished.clear();
        receives.forEach(ByteBuf::release);
        receives.clear();
        if (unsent != null) {
            unsent.release();
        }
    }

    boolean canFinishSend() {
        return !unfinished.isEmpty();
    }

    /** Completes the oldest send, and returns whether the stream says that anything was waiting for that. */
    boolean finishSend() {
        Send send = unfinished.remove();
        send.read();
        send.release();
        return leg.onSent();
    }

    boolean canReceive() {
        return !closed && !cut && (peer.closed || !peer.onWire.isEmpty());
    }

    void receive() {
        if (peer.closed) {
            leg.onDisconnect(new SocketException("Connection reset by peer"), true);
        } else {
            inject(peer.onWire.remove().read());
        }
    }

    /**
     * Fills the oldest receive. A frame that is too large for it is still delivered, to test the stream's own check.
     */
    void inject(byte[] bytes) {

        ByteBuf slot = receives.remove();
        if (bytes.length > slot.capacity()) {
            slot.release();
            slot = allocate(bytes.length);
        }
        leg.onFrame(slot.clear().writeBytes(bytes));
    }

    /** Takes the oldest frame off the wire, for a test that plays the peer. Null if there is none. */
    ByteBuf intercept() {
        return onWire.isEmpty() ? null : Unpooled.wrappedBuffer(onWire.remove().read());
    }
}
