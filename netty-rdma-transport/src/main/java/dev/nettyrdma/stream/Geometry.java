package dev.nettyrdma.stream;

/**
 * The sizes that one end of a stream works with. Slot sizes include the frame header.
 *
 * @param smallSlots how many receives an idle connection keeps posted
 * @param queueDepth the most receives, and the most sends, that the link takes at once
 * @param lendThreshold the least payload that is worth a large slot to the reader, rather than a copy
 */
public record Geometry(int smallSlotSize, int largeSlotSize, int smallSlots, int queueDepth, int lendThreshold) {
    public static final Geometry DEFAULT = growingTo(128 << 10);

    /** Returns the sizes for a link whose large slots hold this payload. Each has a cache line more, for the header. */
    public static Geometry growingTo(int payload) {
        return new Geometry((4 << 10) + 64, payload + 64, 8, Frame.MAX_SLOTS, payload / 8);
    }

    /** Returns the sizes for a link whose slots are all alike, and cost nothing while they wait. */
    public static Geometry uniform(int slotSize) {
        return new Geometry(slotSize, slotSize, Frame.MAX_SLOTS, Frame.MAX_SLOTS, slotSize / 2);
    }

    boolean hasLargeSlots() {
        return largeSlotSize > smallSlotSize;
    }
}
