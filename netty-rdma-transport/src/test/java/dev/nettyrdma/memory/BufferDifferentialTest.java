package dev.nettyrdma.memory;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.nettyrdma.RdmaByteBufAllocator;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.PooledByteBufAllocator;
import io.netty.buffer.Unpooled;
import io.netty.util.ByteProcessor;
import io.netty.util.IllegalReferenceCountException;
import io.netty.util.ReferenceCountUtil;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.InputStream;
import java.io.OutputStream;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.GatheringByteChannel;
import java.nio.channels.ScatteringByteChannel;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import org.junit.jupiter.api.Test;

/** Does the same random things to our buffer and to Netty's, and expects the same results and the same exceptions. */
class BufferDifferentialTest {
    private static final int SEEDS = 150;
    private static final int STEPS = 200;

    /** The methods left out: those that depend on the kind of memory, release the buffer, or need a file. */
    private static final Set<String> SKIPPED = Set.of(
            "alloc",
            "unwrap",
            "memoryAddress",
            "hasMemoryAddress",
            "maxFastWritableBytes",
            "release",
            "retain",
            "touch",
            "asByteBuf",
            "isContiguous");

    private static final Set<Class<?>> ARGUMENT_TYPES = Set.of(
            int.class,
            long.class,
            byte.class,
            boolean.class,
            float.class,
            double.class,
            byte[].class,
            ByteBuf.class,
            ByteBuffer.class,
            ByteOrder.class,
            InputStream.class,
            OutputStream.class,
            CharSequence.class,
            Charset.class,
            ByteProcessor.class,
            GatheringByteChannel.class,
            ScatteringByteChannel.class);

    private static final List<Method> METHODS = Arrays.stream(ByteBuf.class.getMethods())
            .filter(method -> method.getDeclaringClass() == ByteBuf.class && !SKIPPED.contains(method.getName()))
            .filter(method -> ARGUMENT_TYPES.containsAll(List.of(method.getParameterTypes())))
            .filter(method ->
                    method.getParameterCount() > 0 || !method.getName().equals("toString"))
            .sorted(Comparator.comparing(Method::toString))
            .toList();

    @Test
    void behavesAsNettysOwn() throws Exception {
        Set<Method> succeeded = new HashSet<>();
        for (int seed = 0; seed < SEEDS; seed++) {
            Random random = new Random(seed);
            int capacity = random.nextInt(300);
            int maxCapacity = capacity + random.nextInt(1000);
            ByteBuf ours = RdmaByteBufAllocator.DEFAULT
                    .directBuffer(capacity, maxCapacity)
                    .setZero(0, capacity);
            ByteBuf netty = PooledByteBufAllocator.DEFAULT
                    .directBuffer(capacity, maxCapacity)
                    .setZero(0, capacity);
            for (int step = 0; step < STEPS; step++) {
                Method method = METHODS.get(random.nextInt(METHODS.size()));
                long argumentSeed = random.nextLong();
                String where = "seed " + seed + ", step " + step + ", " + method;
                int before = netty.capacity();
                String expected = call(method, netty, argumentSeed);
                assertThat(call(method, ours, argumentSeed)).as(where).isEqualTo(expected);
                align(ours, netty, before);
                assertThat(describe(ours.duplicate().setIndex(0, ours.capacity())))
                        .as(where)
                        .isEqualTo(describe(netty.duplicate().setIndex(0, netty.capacity())));
                if (!expected.startsWith("threw")) {
                    succeeded.add(method);
                }
            }
            assertThat(ours.release()).isEqualTo(netty.release()).isTrue();
            assertThatThrownBy(() -> ours.getByte(0)).isInstanceOf(IllegalReferenceCountException.class);
            assertThatThrownBy(ours::memoryAddress).isInstanceOf(IllegalReferenceCountException.class);
        }
        assertThat(METHODS)
                .filteredOn(method -> !succeeded.contains(method))
                .extracting(Method::getName)
                .containsOnly("array", "arrayOffset");
    }

    /** Evens out what implementations may differ in: how far a buffer grows, and what its new bytes hold. */
    private static void align(ByteBuf ours, ByteBuf netty, int capacityBefore) {
        ours.capacity(netty.capacity());
        int unwritten = Math.max(capacityBefore, netty.writerIndex());
        if (unwritten < netty.capacity()) {
            ours.setZero(unwritten, netty.capacity() - unwritten);
            netty.setZero(unwritten, netty.capacity() - unwritten);
        }
    }

    @SuppressWarnings("ReferenceEquality")
    private static String call(Method method, ByteBuf buffer, long seed) throws IllegalAccessException {
        Random random = new Random(seed);
        Object[] arguments = Arrays.stream(method.getParameterTypes())
                .map(type -> argument(type, method, random))
                .toArray();
        if (method.getName().equals("setZero") && arguments[1].equals(0)) {
            // Netty's buffers check the index of an empty range only when they use Unsafe.
            arguments[0] = 0;
        }
        String outcome;
        try {
            Object result = method.invoke(buffer, arguments);
            outcome = result == buffer ? "itself" : describe(result);
            if (result instanceof ByteBuf made
                    && method.getName().matches("copy|.*[rR]etained.*|readBytes")
                    && made != buffer) {
                made.release();
            }
        } catch (InvocationTargetException e) {
            // Netty's buffers differ among themselves in which of these exceptions a bad index causes.
            boolean badIndex = e.getCause() instanceof IndexOutOfBoundsException
                    || e.getCause() instanceof IllegalArgumentException;
            outcome = "threw " + (badIndex ? "out of bounds" : e.getCause().getClass());
        }
        StringBuilder all = new StringBuilder(outcome + " " + buffer.readerIndex() + " " + buffer.writerIndex());
        for (Object argument : arguments) {
            all.append(' ')
                    .append(describe(
                            argument instanceof ByteBuf other ? other.setIndex(0, other.capacity()) : argument));
            ReferenceCountUtil.release(argument);
        }
        return all.toString();
    }

    private static Object argument(Class<?> type, Method method, Random random) {
        byte[] bytes = new byte[random.nextInt(100)];
        random.nextBytes(bytes);
        return switch (type.getSimpleName()) {
            case "int" -> random.nextInt(10) == 0 ? random.nextInt(2000) - 500 : random.nextInt(1 << random.nextInt(9));
            case "long" -> random.nextLong();
            case "byte" -> (byte) random.nextInt();
            case "boolean" -> random.nextBoolean();
            case "float" -> random.nextFloat();
            case "double" -> random.nextDouble();
            case "byte[]" -> bytes;
            case "ByteBuf" -> otherBuffer(bytes, method, random);
            case "ByteBuffer" ->
                random.nextBoolean()
                        ? ByteBuffer.wrap(bytes)
                        : ByteBuffer.allocateDirect(bytes.length).put(bytes).flip();
            case "ByteOrder" -> random.nextBoolean() ? ByteOrder.LITTLE_ENDIAN : ByteOrder.BIG_ENDIAN;
            case "InputStream" -> new ByteArrayInputStream(bytes);
            case "OutputStream" -> new ByteArrayOutputStream();
            case "CharSequence" -> "naïve ☃".repeat(random.nextInt(5));
            case "Charset" -> random.nextBoolean() ? UTF_8 : StandardCharsets.ISO_8859_1;
            case "ByteProcessor" -> ByteProcessor.FIND_NUL;
            default -> new MemoryChannel(ByteBuffer.wrap(bytes));
        };
    }

    private static ByteBuf otherBuffer(byte[] bytes, Method method, Random random) {
        // Netty's buffers cannot write into a composite.
        boolean isTarget = method.getName().matches("get.*|read.*");
        int size = bytes.length + 1;
        ByteBuf other = switch (random.nextInt(isTarget ? 3 : 4)) {
            case 0 -> Unpooled.buffer(size, size);
            case 1 -> Unpooled.directBuffer(size, size);
            case 2 -> RdmaByteBufAllocator.DEFAULT.directBuffer(size, size);
            default ->
                Unpooled.wrappedBuffer(
                                Unpooled.directBuffer(size).writeZero(size),
                                Unpooled.buffer(9).writeZero(9))
                        .clear();
        };
        return other.writeBytes(bytes).writeByte(1).writerIndex(random.nextInt(size));
    }

    private static String describe(Object value) {
        if (value instanceof ByteBuf buffer) {
            return describe(ByteBufUtil.getBytes(buffer));
        } else if (value instanceof ByteBuffer buffer) {
            return buffer.remaining() + ":" + describe(Unpooled.wrappedBuffer(buffer));
        } else if (value instanceof ByteBuffer[] buffers) {
            return describe(Unpooled.wrappedBuffer(buffers));
        } else if (value instanceof byte[] bytes) {
            return ByteBufUtil.hexDump(bytes);
        } else if (value instanceof ByteArrayOutputStream stream) {
            return describe(stream.toByteArray());
        } else if (value instanceof ByteArrayInputStream stream) {
            return "available " + stream.available();
        }
        return value instanceof MemoryChannel channel
                ? describe(channel.memory.duplicate().clear())
                : String.valueOf(value);
    }

    /** Takes or gives as many bytes as it has left. */
    private record MemoryChannel(ByteBuffer memory) implements GatheringByteChannel, ScatteringByteChannel {
        private static int move(ByteBuffer from, ByteBuffer to) {
            int count = Math.min(from.remaining(), to.remaining());
            to.put(from.slice(from.position(), count));
            from.position(from.position() + count);
            return count;
        }

        @Override
        public int write(ByteBuffer source) {
            return move(source, memory);
        }

        @Override
        public long write(ByteBuffer[] sources, int offset, int length) {
            return write(sources[offset]);
        }

        @Override
        public long write(ByteBuffer[] sources) {
            return write(sources[0]);
        }

        @Override
        public int read(ByteBuffer target) {
            return move(memory, target);
        }

        @Override
        public long read(ByteBuffer[] targets, int offset, int length) {
            return read(targets[offset]);
        }

        @Override
        public long read(ByteBuffer[] targets) {
            return read(targets[0]);
        }

        @Override
        public boolean isOpen() {
            return true;
        }

        @Override
        public void close() {}
    }
}
