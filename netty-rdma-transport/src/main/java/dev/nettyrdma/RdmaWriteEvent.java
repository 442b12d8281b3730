package dev.nettyrdma;

/**
 * The user event by which a region's owner learns of a peer's write that carried a notice. The bytes are in place. It
 * takes its turn among the stream's bytes, so like them it waits while reading is paused.
 *
 * @param region the region that was written
 * @param offset where the write began
 * @param length how many bytes it wrote
 * @param notice the value that the writer gave
 */
public record RdmaWriteEvent(RdmaRegion region, long offset, int length, long notice) {}
