package dev.nettyrdma.rdm;

import dev.nettyrdma.fabric.Secrets;

/**
 * Builds and parses the 64-bit tags of reliable datagrams. There are three kinds:
 *
 * <ul>
 *   <li>A connection's message has the receiver's token plus its sequence number, in the low byte. From the top, a
 *       token is a set bit, 35 secret bits, the link's index in its endpoint's table (20 bits) and a zero byte.
 *   <li>A sleep notice has a count of messages in its low 32 bits, and no other bit set.
 *   <li>A self-test has the tag {@link #SELF_TEST}.
 * </ul>
 */
final class Tags {
    static final int MAX_LINKS = 1 << 20;
    static final int NUMBER_MASK = 0xFF;

    /** The tag of the message that an endpoint sends to itself, to see whether its queue is blocked. */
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

    /** Returns the tag that tells a peer "I am going to sleep, having received this many of your messages". */
    static long sleepNotice(int received) {
        return Integer.toUnsignedLong(received);
    }

    static boolean isSleepNotice(long tag) {
        return tag >>> Integer.SIZE == 0;
    }
}
