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
    private ByteBuf unsent;

    SimulatedLink peer;
    Stream stream;
    boolean closed;
    boolean shortOfMemory;
    long payloadArrived;

    private static final class Send {
        ByteBuf frame;
        ByteBuf tail;
        int index;
        int length;
        byte[] header;
        byte[] bytes;

        byte[] read() {
            if (bytes == null) {
                bytes = new byte[frame.writerIndex() + length];
                require(Arrays.equals(header, ByteBufUtil.getBytes(frame)), "a frame stays as it was sent");
                frame.getBytes(0, bytes, 0, header.length);
                if (tail != null) {
                    tail.getBytes(index, bytes, header.length, length);
                }
            }
            return bytes;
        }

        void release() {
            frame.release();
            if (tail != null) {
                tail.release();
            }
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
        if (!shortOfMemory || unfinished.isEmpty()) {
            boolean large = wantedCapacity > geometry.smallSlotSize() && !shortOfMemory;
            unsent = allocate(large ? geometry.largeSlotSize() : geometry.smallSlotSize());
        }
        return unsent;
    }

    /** The simulation marks the buffers that stand for registered ones as read-only. */
    @Override
    public boolean canSendInPlace(ByteBuf buffer) {
        return buffer.isReadOnly() && !shortOfMemory;
    }

    @Override
    public void send(ByteBuf frame) {
        send(frame, null, 0, 0, 0);
    }

    @Override
    public long register(ByteBuf buffer) {
        return 0;
    }

    @Override
    @SuppressWarnings("ReferenceEquality")
    public void send(ByteBuf frame, ByteBuf tail, int index, int length, long descriptor) {
        require(!closed, "nothing is posted after the close");
        require(frame == unsent, "a send is from a registered buffer");
        require(unfinished.size() < geometry.queueDepth(), "the send queue is not exceeded");
        if (!peer.closed) {
            require(onWire.size() < peer.receives.size(), "a send has a posted receive");
            ByteBuf slot =
                    peer.receives.stream().skip(onWire.size()).findFirst().orElseThrow();
            require(frame.writerIndex() + length <= slot.capacity(), "a send fits its receive");
        }
        Send send = new Send();
        send.frame = frame;
        send.header = ByteBufUtil.getBytes(frame);
        send.tail = tail == null ? null : tail.retain();
        send.index = index;
        send.length = length;
        unsent = null;
        unfinished.add(send);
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

    void finishSend() {
        Send send = unfinished.remove();
        send.read();
        send.release();
        stream.onSent();
    }

    boolean canReceive() {
        return !closed && (peer.closed || !peer.onWire.isEmpty());
    }

    void receive() {
        if (peer.closed) {
            stream.onPeerGone();
            stream.onDisconnect(new SocketException("Connection reset by peer"));
        } else {
            inject(peer.onWire.remove().read());
        }
    }

    /**
     * Fills the oldest receive. A frame that is too large for it is still delivered, to test the stream's own check.
     */
    void inject(byte[] bytes) {
        payloadArrived += bytes.length - Frame.HEADER_SIZE;
        ByteBuf slot = receives.remove();
        if (bytes.length > slot.capacity()) {
            slot.release();
            slot = allocate(bytes.length);
        }
        stream.onFrame(slot.clear().writeBytes(bytes));
    }

    /** Takes the oldest frame off the wire, for a test that plays the peer. Null if there is none. */
    ByteBuf intercept() {
        return onWire.isEmpty() ? null : Unpooled.wrappedBuffer(onWire.remove().read());
    }
}
