package dev.nettyrdma.stream;

import io.netty.buffer.ByteBuf;

/** Defines a frame's header, its flags and the protocol's limits. The header is big-endian. */
final class Frame {
    // The offsets of the header's fields.
    static final int FLAGS = 0;
    static final int SLOT_LIMIT = 2;
    static final int LARGE_SLOTS = 4;
    static final int BYTE_LIMIT = 8;
    static final int LENGTH = 12;
    static final int HEADER_SIZE = 16;

    /** Ends the sender's direction: no payload follows this frame's. Every later frame repeats it. */
    static final int FIN = 1;

    /** Confirms that the other end's FIN has arrived. Every later frame repeats it. */
    static final int FIN_ACK = 1 << 1;

    /** Asks the receiver to show that it is alive, by sending any frame. */
    static final int PROBE = 1 << 2;

    /** Asks for large slots: the size or the number of the receiver's slots has held the sender back. */
    static final int SHORT = 1 << 3;

    /**
     * Says that this frame's sender wants to keep the large receive buffers that it has posted. A posted receive cannot
     * be cancelled, so an end that no longer wants them leaves this flag out, and its peer then fills them with frames.
     */
    static final int KEEP_LARGE = 1 << 4;

    /** Marks the payload as a {@link Note}, which is not part of the byte stream. */
    static final int NOTE = 1 << 5;

    /** Says that the sender's process is exiting and has sent all it has, so that a disconnect is a clean end. See {@link ExitNotice}. */
    static final int EXITING = 1 << 6;

    /** Says that the sender has closed or aborted, so that its disconnect is no lost link. Every later frame repeats it. */
    static final int FINAL = 1 << 7;

    /**
     * Sets a frame aside from the stream. Of its header only the slots and the receipt count, and its payload, if it has one,
     * is a message about {@link Moves}.
     */
    static final int ASIDE = 1 << 8;

    /** The flags that are sent only if both hellos have {@link Hello#MOVES}. */
    static final int MOVE_FLAGS = FINAL | ASIDE;

    /** The bits of the flags that hold a number: how many frames the sender has received. See {@link Receipts}. */
    static final int RECEIPT = 0xFC00;

    /** The flags that only a peer with {@link Hello#RECEIPTS} sends or accepts. */
    static final int RECEIPT_FLAGS = EXITING | RECEIPT;

    /**
     * The flags that every version accepts. Any other is a protocol error, so a released peer disconnects if it gets a
     * newer one. To add a flag:
     *
     * <ol>
     *   <li>Give it a free bit of the 16-bit field. {@link #EXITING} is an example of the steps that follow.
     *   <li>Add a feature bit to {@link Hello}. Announce it in {@code Stream.features} on every link, unlike
     *       {@link Hello#ONE_SIDED}, which only some announce. Older peers ignore unknown feature bits.
     *   <li>Keep the peer's bit in {@link Leg#onConnected}, and send the flag only if it is set. {@link #PROBE} shows
     *       the rest: a flag given to {@link ControlFlags#send} goes out once, on the next frame, which is sent even if it is
     *       empty. It keeps no order with the bytes that wait for credit. A flag that describes one frame's payload goes
     *       to {@code Sender.sendFrame} instead, as {@link #NOTE} does.
     *   <li>If code outside a turn's dispatch sets it, have that call {@code Connection.onStreamChanged}, or the frame
     *       waits for other traffic.
     *   <li>Accept it from a peer with the feature, and act on it, in {@code Leg.readHeader} and {@code Stream.onFrame}.
     *   <li>Add the flag, the feature and any new protocol error to {@code docs/protocol.md}.
     *   <li>Test its misuse in {@code BadPeerTest}, and give {@code StreamFuzzer}'s hello the feature. In
     *       {@code ReleasedWireTest}, do whatever would send the flag, to show that released peers are spared it.
     * </ol>
     */
    static final int KNOWN_FLAGS = FIN | FIN_ACK | PROBE | SHORT | KEEP_LARGE | NOTE;

    /** The fewest slots that an end may post. With fewer, each frame that returns credits would require another. */
    static final int MIN_SLOTS = 3;

    /** The most slots that an end may post, since each needs a bit in the {@link #LARGE_SLOTS} field. */
    static final int MAX_SLOTS = Integer.SIZE;

    static final int MAX_SLOT_SIZE = 1 << 22;
    static final int MAX_WINDOW = 1 << 30;

    private Frame() {}

    /** Writes a header as two words. The limits wrap, so only their low bits are sent. */
    static void writeHeader(ByteBuf frame, int flags, int slotLimit, int largeSlots, long byteLimit, int length) {
        frame.setLong(FLAGS, word(flags << Short.SIZE | (slotLimit & 0xFFFF), largeSlots));
        frame.setLong(BYTE_LIMIT, word((int) byteLimit, length));
    }

    /** Returns the first four bytes of one of a header's two words. */
    static int high(long word) {
        return (int) (word >>> Integer.SIZE);
    }

    private static long word(int high, int low) {
        return (long) high << Integer.SIZE | Integer.toUnsignedLong(low);
    }

    /** Returns a slot's bit in {@link #LARGE_SLOTS}. */
    static int slotBit(int slot) {
        return 1 << (slot & (MAX_SLOTS - 1));
    }
}
