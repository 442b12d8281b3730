package dev.nettyrdma.stream;

/**
 * The buffer and queue sizes of one end of a stream, which depend on the provider. Slot sizes include the frame header.
 *
 * @param smallSlots how many receives an idle connection keeps posted
 * @param queueDepth the most receives, and the most sends, that the link can have outstanding. Every provider has
 *     the depth of {@link #DEFAULT}, since the links and the completion queues are sized for it
 * @param lendThreshold the smallest payload for which the reader gets the slot's buffer; a smaller one is copied, so
 *     that a few bytes do not tie up a large buffer
 */
public record Geometry(int smallSlotSize, int largeSlotSize, int smallSlots, int queueDepth, int lendThreshold) {
    public static final Geometry DEFAULT = growingTo(128 << 10);

    /**
     * Returns the sizes for a link that starts with small slots, and under load posts large ones that hold this
     * payload. Both sizes have one extra cache line for the header.
     */
    public static Geometry growingTo(int payload) {
        return new Geometry((4 << 10) + 64, payload + 64, 8, Frame.MAX_SLOTS, payload / 8);
    }

    /**
     * Returns the sizes for a link with one slot size whose slots hold no memory, because the receive buffers belong to
     * a shared endpoint. Such a link can always grant the most slots.
     */
    public static Geometry uniform(int slotSize) {
        return new Geometry(slotSize, slotSize, Frame.MAX_SLOTS, Frame.MAX_SLOTS, slotSize / 2);
    }

    boolean hasLargeSlots() {
        return largeSlotSize > smallSlotSize;
    }
}
