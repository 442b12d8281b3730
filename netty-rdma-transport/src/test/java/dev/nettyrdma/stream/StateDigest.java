package dev.nettyrdma.stream;

import io.netty.buffer.ByteBuf;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.Arrays;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.Set;

/** Hashes a simulation's state, to recognise one seen before. It uses reflection, so no new field is left out. */
final class StateDigest {
    /** The fields that do not affect what happens next in the search, such as statistics and constants. */
    private static final Set<String> IGNORED = Set.of(
            "counters",
            "allocated",
            "stalled",
            "replying",
            "awaitsCompletion",
            "liveness",
            "geometry",
            "endOffsets",
            "framesConfirmed",
            "confirmedEnd",
            "bytesConfirmed");

    private static final ClassValue<Field[]> FIELDS = new ClassValue<>() {
        @Override
        protected Field[] computeValue(Class<?> type) {
            Field[] fields = Arrays.stream(type.getDeclaredFields())
                    .filter(field -> !Modifier.isStatic(field.getModifiers()) && !IGNORED.contains(field.getName()))
                    .toArray(Field[]::new);
            Field.setAccessible(fields, true);
            return fields;
        }
    };

    private final Set<Object> visited = Collections.newSetFromMap(new IdentityHashMap<>(64));
    private long hash = 1;

    static long of(Object root) {
        StateDigest digest = new StateDigest();
        try {
            digest.add(root);
        } catch (IllegalAccessException e) {
            throw new LinkageError(e.getMessage(), e);
        }
        return digest.hash;
    }

    private void add(Object value) throws IllegalAccessException {
        if (value instanceof ByteBuf buffer) {
            // The contents need no hashing, since each byte is determined by its stream offset.
            mix(buffer.capacity() * 1000L + buffer.readableBytes());
        } else if (value instanceof Iterable<?> elements) {
            for (Object element : elements) {
                add(element);
            }
            mix(-1);
        } else if (value instanceof long[] numbers) {
            mix(Arrays.hashCode(numbers));
        } else if (value instanceof byte[] bytes) {
            // These are frames. The receipt in the first byte follows from the order of events, and changes none.
            mix(Arrays.hashCode(Arrays.copyOfRange(bytes, 1, bytes.length)));
        } else if (value == null || value instanceof Throwable) {
            mix(value == null ? -2 : -3);
        } else if (value instanceof Enum<?> || !value.getClass().getPackage().equals(StateDigest.class.getPackage())) {
            mix(value.hashCode());
        } else if (visited.add(value)) {
            for (Field field : FIELDS.get(value.getClass())) {
                add(field.get(value));
            }
        }
    }

    private void mix(long number) {
        hash = (hash ^ number) * 0x9E3779B97F4A7C15L;
        hash ^= hash >>> 29;
    }
}
