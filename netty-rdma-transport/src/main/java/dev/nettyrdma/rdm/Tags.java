package dev.nettyrdma.rdm;

import dev.nettyrdma.fabric.Secrets;

/**
 * The tags of reliable datagrams. A connection's messages have its token, which is a set top bit, 35 secret bits and its
 * place in its endpoint's table, and their number in the low byte. The other tags are an endpoint's own.
 */
final class Tags {
    static final int MAX_LINKS = 1 << 20;
    static final int NUMBER_MASK = 0xFF;
    /** An endpoint sends this to itself, to see whether its queue still moves. */
    static final long SELF_TEST = 1L << Integer.SIZE;

    private static final int NUMBER_BITS = 8;
    private static final long SECRET_MASK = -1L << 28;

    private Tags() {}

    static long newToken(int place) {
        return Long.MIN_VALUE | (Secrets.next() & SECRET_MASK) | (long) place << NUMBER_BITS;
    }

    static boolean isToken(long token) {
        return token < 0 && (token & NUMBER_MASK) == 0;
    }

    static long token(long tag) {
        return tag & ~NUMBER_MASK;
    }

    static int place(long tag) {
        return (int) (tag >>> NUMBER_BITS) & (MAX_LINKS - 1);
    }

    /** Says "I am going to sleep, having had this many of your messages". */
    static long asleep(int received) {
        return Integer.toUnsignedLong(received);
    }

    static boolean isAsleep(long tag) {
        return tag >>> Integer.SIZE == 0;
    }
}
