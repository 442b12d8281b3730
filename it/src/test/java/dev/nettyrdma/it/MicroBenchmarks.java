package dev.nettyrdma.it;

import dev.nettyrdma.RdmaByteBufAllocator;
import dev.nettyrdma.loop.Counters;
import dev.nettyrdma.memory.RegisteredMemory;
import dev.nettyrdma.stream.Geometry;
import dev.nettyrdma.stream.Hello;
import dev.nettyrdma.stream.Link;
import dev.nettyrdma.stream.Sink;
import dev.nettyrdma.stream.Source;
import dev.nettyrdma.stream.Stream;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.util.concurrent.DefaultThreadFactory;
import io.netty.util.concurrent.ThreadAwareExecutor;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.Warmup;

/** What the pool and the protocol cost for a 64-byte message, with no libfabric under them. */
@State(Scope.Thread)
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.NANOSECONDS)
@Warmup(iterations = 3, time = 1)
@Measurement(iterations = 3, time = 1)
@Fork(
        value = 1,
        jvmArgs = {
            "--enable-native-access=ALL-UNNAMED",
            "-Dio.netty.leakDetection.level=disabled",
            "-Djmh.executor=CUSTOM",
            "-Djmh.executor.class=dev.nettyrdma.it.MicroBenchmarks$Threads"
        })
public class MicroBenchmarks {
    private static final int SIZE = 64;

    private End client;
    private End server;

    /** Threads of the kind that an event loop has. */
    public static final class Threads extends ThreadPoolExecutor {
        public Threads(int count, String name) {
            super(count, count, 0, TimeUnit.SECONDS, new LinkedBlockingQueue<>(), new DefaultThreadFactory(name));
        }
    }

    @Setup
    public void connect() {
        Thread thread = Thread.currentThread();
        ThreadAwareExecutor loop = new ThreadAwareExecutor() {
            @Override
            public boolean isExecutorThread(Thread other) {
                return other.equals(thread);
            }

            @Override
            public void execute(Runnable task) {
                task.run();
            }
        };
        RegisteredMemory.get().newLoopPool(loop);
        client = new End();
        server = new End();
        Hello request = client.stream.leg().open();
        client.stream.onConnected(server.stream.leg().open(), 0);
        server.stream.onConnected(request, 0);
    }

    @Benchmark
    public boolean ourPool() {
        return RdmaByteBufAllocator.DEFAULT.directBuffer(SIZE).release();
    }

    @Benchmark
    public boolean nettysPool() {
        return ByteBufAllocator.DEFAULT.directBuffer(SIZE).release();
    }

    @Benchmark
    public boolean protocolRoundTrip() throws IOException {
        return client.sendTo(server) && server.sendTo(client);
    }

    /** A stream whose link is a copy in memory, and whose application always has one more message. */
    private static final class End implements Link, Source, Sink {
        final Stream stream = new Stream(this, this, Geometry.DEFAULT, 1 << 20, new Counters());
        private final ArrayDeque<ByteBuf> receives = new ArrayDeque<>();
        private final ByteBuf frame = allocate(Geometry.DEFAULT.smallSlotSize());
        private final ByteBuf message = allocate(SIZE).writeZero(SIZE);

        boolean sendTo(End peer) throws IOException {
            message.readerIndex(0);
            stream.write(this);
            stream.endTurn();
            stream.leg().onSent();
            peer.stream.leg().onFrame(peer.receives.remove().clear().writeBytes(frame));
            return peer.stream.inbox().poll().release();
        }

        @Override
        public boolean postReceive(boolean large) {
            return !large && receives.add(allocate(Geometry.DEFAULT.smallSlotSize()));
        }

        @Override
        public void repostReceive(ByteBuf slot) {
            receives.add(slot);
        }

        @Override
        public boolean mayLend() {
            return false;
        }

        @Override
        public ByteBuf lend(ByteBuf slot, ByteBufAllocator allocator) {
            throw new UnsupportedOperationException();
        }

        @Override
        public ByteBuf newFrame(int wantedCapacity) {
            return frame.clear();
        }

        @Override
        public boolean canSendInPlace(ByteBuf buffer, boolean isReply) {
            return false;
        }

        @Override
        public void send(ByteBuf sent) {}

        @Override
        public long register(ByteBuf buffer) {
            return 0;
        }

        @Override
        public int maxPieces() {
            return 1;
        }

        @Override
        public void attach(ByteBuf sent, ByteBuf buffer, int index, int length, long descriptor) {
            throw new UnsupportedOperationException();
        }

        @Override
        public void close() {}

        @Override
        public boolean hasData() {
            return message.isReadable();
        }

        @Override
        public int sizeHint() {
            return remaining();
        }

        @Override
        public ByteBuf buffer() {
            return message;
        }

        @Override
        public int index() {
            return message.readerIndex();
        }

        @Override
        public int remaining() {
            return message.readableBytes();
        }

        @Override
        public void skip(int length) {
            message.skipBytes(length);
        }

        @Override
        public void copyTo(ByteBuf target, int maxLength) {
            target.writeBytes(message);
        }

        @Override
        public boolean isReading() {
            return true;
        }

        @Override
        public ByteBufAllocator allocator() {
            return RdmaByteBufAllocator.DEFAULT;
        }

        @Override
        public ByteBuf allocate(int capacity) {
            return allocator().directBuffer(capacity);
        }
    }
}
