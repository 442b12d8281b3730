package dev.nettyrdma.stream;

import static dev.nettyrdma.stream.SimulatedLink.require;

import dev.nettyrdma.loop.Counters;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.UnpooledByteBufAllocator;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;

/** One end of a simulated connection, with an application that writes numbered bytes and checks those that it reads. */
final class SimulatedEnd implements Source, Sink {
    final SimulatedLink link;
    /** That link, and those that moves have added. */
    final List<SimulatedLink> links = new ArrayList<>();

    final Stream stream;
    SimulatedEnd other;
    final Counters counters = new Counters();

    long written;

    /** The stream offsets between two writes. */
    final List<Long> writeEnds = new ArrayList<>(List.of(0L));

    long taken;
    long read;
    boolean paused;
    boolean outputEnded;
    boolean closed;
    boolean aborted;
    boolean exiting;

    /** Whether this end is of a release that has no receipts. */
    boolean withoutReceipts;

    private final int window;
    private final List<Message> messages = new ArrayList<>();

    private record Message(ByteBuf memory, ByteBuf view, long end, boolean givenAway) {}

    SimulatedEnd(Geometry geometry, int window) {
        this.window = window;
        link = new SimulatedLink(geometry);
        stream = new Stream(link, this, geometry, window, counters);
        link.leg = stream.leg();
        links.add(link);
    }

    static void connect(SimulatedEnd client, SimulatedEnd server) {
        client.other = server;
        server.other = client;
        client.link.peer = server.link;
        server.link.peer = client.link;
        try {
            Hello request = Hello.decode(client.link.leg.open().encode());
            Hello answer =
                    Hello.decode(server.link.leg.open().answering(request).encode());
            boolean plain = client.withoutReceipts || server.withoutReceipts;
            server.stream.onConnected(plain ? withoutFeatures(request) : request, 0);
            client.stream.onConnected(plain ? withoutFeatures(answer) : answer, 0);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static Hello withoutFeatures(Hello hello) {
        return new Hello(1, 1, hello.smallSlotSize(), hello.largeSlotSize(), hello.slots(), hello.window(), 0);
    }

    private static byte byteAt(long offset) {
        return (byte) (offset % 211);
    }

    void write(int length, boolean inPlace) {
        ByteBuf memory = link.allocate(length);
        while (memory.isWritable()) {
            memory.writeByte(byteAt(written++));
        }
        writeEnds.add(written);
        ByteBuf view = inPlace ? memory.asReadOnly() : memory;
        // As on a channel, a write that would overtake none tries the fast path.
        if (messages.isEmpty() && !outputEnded && stream.writeWhole(view)) {
            taken += length;
        }
        messages.add(new Message(memory, view, written, inPlace && length % 2 == 1));
        flush();
    }

    /** Does what a channel does on each change: offers its pending writes, and completes those that are released. */
    void flush() {
        if (!outputEnded && !stream.hasEnded()) {
            try {
                stream.write(this);
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }
        if (exiting) {
            stream.announceExit(hasData());
        }
        require(taken == stream.takenBytes(), "the stream counts what it takes");
        require(
                stream.hasEnded()
                        || other == null
                        || other.stream.hasEnded()
                        || stream.confirmedBytes() <= other.stream.inbox().streamOffset(),
                "only what has arrived is confirmed");
        // An application may reuse a buffer as soon as its promise has completed.
        while (!messages.isEmpty() && messages.getFirst().end <= stream.releasedBytes()) {
            Message done = messages.removeFirst();
            done.memory
                    .setZero(0, done.givenAway && done.memory.refCnt() > 1 ? 0 : done.memory.capacity())
                    .release();
        }
    }

    void endOutput() {
        if (!outputEnded && !stream.hasEnded()) {
            try {
                stream.writeLast(this);
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
            require(taken >= Math.min(written, other.stream.inbox().window()), "a window's worth is never lost");
        }
        outputEnded = true;
        stream.shutdownOutput();
    }

    void close() {
        endOutput();
        closed = true;
        stream.close(Long.MAX_VALUE / 2);
    }

    void abort() {
        outputEnded = true;
        closed = true;
        aborted = true;
        stream.abort(Long.MAX_VALUE / 2);
    }

    boolean canRead() {
        return !paused && !stream.inbox().isEmpty();
    }

    /** Reads the oldest buffer whole or, given a size, that many bytes. */
    void read(int size) {
        ByteBuf buffer = size == 0 ? stream.inbox().poll() : link.allocate(size);
        if (size > 0) {
            stream.inbox().readInto(buffer);
        }
        require(buffer.isReadable(), "a read has bytes");
        while (buffer.isReadable()) {
            require(buffer.readByte() == byteAt(read++), "the bytes read are those written");
        }
        buffer.release();
    }

    /** Checks the final state, once no further event is possible. */
    void checkOutcome(SimulatedEnd peer) {
        require(peer.taken - read <= window || closed, "a peer stays within the window");
        if (!aborted && !peer.aborted) {
            require(stream.failure() == null, "a stream that nobody aborts does not fail");
        }
        if (!closed && stream.hasPeerFinished()) {
            require(read == peer.taken, "the end of the stream follows every byte that was taken");
        }
        if (!closed && peer.outputEnded) {
            require(stream.hasPeerFinished() || stream.failure() != null, "an end is reported, one way or the other");
        }
        if (!closed && !peer.outputEnded) {
            require(read == peer.written, "every byte arrives");
        }
        if (closed && !aborted && !peer.closed) {
            require(stream.confirmedBytes() == taken, "a close that the peer outlives leaves no byte in doubt");
        }
        require(!closed || stream.hasEnded(), "a close finishes");
    }

    void checkNothingLeaks() {
        stream.terminate();
        stream.inbox().discard();
        messages.forEach(message -> message.memory.release());
        require(links.stream().noneMatch(SimulatedLink::isLeaking), "every buffer is released");
    }

    private Message current() {
        return messages.stream()
                .filter(message -> message.end > taken)
                .findFirst()
                .orElseThrow();
    }

    @Override
    public boolean hasData() {
        return taken < written;
    }

    @Override
    public int sizeHint() {
        return (int) (written - taken);
    }

    @Override
    public ByteBuf buffer() {
        return current().view;
    }

    @Override
    public int index() {
        return buffer().capacity() - remaining();
    }

    @Override
    public int remaining() {
        return (int) (current().end - taken);
    }

    @Override
    public boolean isGivenAway() {
        return current().givenAway;
    }

    @Override
    public void skip(int length) {
        require(length > 0 && length <= remaining(), "only what is there is taken");
        taken += length;
    }

    @Override
    public void copyTo(ByteBuf frame, int maxLength) {
        int length = Math.min(maxLength, remaining());
        frame.writeBytes(buffer(), index(), length);
        skip(length);
    }

    @Override
    public boolean isReading() {
        return !paused;
    }

    @Override
    public ByteBufAllocator allocator() {
        return UnpooledByteBufAllocator.DEFAULT;
    }

    @Override
    public ByteBuf allocate(int capacity) {
        return link.allocate(Math.min(capacity, window));
    }
}
