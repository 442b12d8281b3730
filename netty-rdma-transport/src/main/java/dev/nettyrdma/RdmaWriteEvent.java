package dev.nettyrdma;

/**
 * The user event by which a region's owner learns of a peer's write that carried a notice. The written bytes are in
 * place by then. The event arrives in order with the stream's bytes, so like them it waits while reading is paused.
 *
 * {@snippet class = "dev.nettyrdma.Snippets" region = "write-event"}
 *
 * <p>It is fired on the channel's event loop, and any thread may use it afterwards.
 *
 * @param region the region that was written
 * @param offset where in the region the write began
 * @param length how many bytes it wrote
 * @param notice the value that the writer gave
 */
public record RdmaWriteEvent(RdmaRegion region, long offset, int length, long notice) {}
