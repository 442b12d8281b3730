package dev.nettyrdma.memory;

import java.util.stream.IntStream;

/** The allocator's chunk sizes: 128, 192, 256, 384 and so on, two for each doubling. */
final class SizeClasses {
    static final int LARGEST = 64 << 20;

    private static final int SMALLEST_SHIFT = 7;

    private SizeClasses() {}

    /** Returns the smallest class that holds this many bytes, which must not exceed {@link #LARGEST}. */
    static int of(int bytes) {
        if (bytes <= 1 << SMALLEST_SHIFT) {
            return 0;
        }
        int shift = Integer.SIZE - 1 - Integer.numberOfLeadingZeros(bytes - 1);
        return 2 * (shift - SMALLEST_SHIFT) + 1 + ((bytes - 1) >>> (shift - 1) & 1);
    }

    static int[] sizes() {
        return IntStream.rangeClosed(0, of(LARGEST))
                .map(sizeClass -> (2 + sizeClass % 2) << (SMALLEST_SHIFT - 1 + sizeClass / 2))
                .toArray();
    }
}
