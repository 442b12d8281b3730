package dev.nettyrdma.fabric;

import dev.nettyrdma.bindings.Fi;
import dev.nettyrdma.bindings.fi_cq_msg_entry;
import dev.nettyrdma.bindings.fi_ops_cq;
import dev.nettyrdma.bindings.fid_cq;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.nio.ByteBuffer;

/** An {@code fid_cq} that reports the finished operations of connected and datagram endpoints, and can be slept on. */
public final class CompletionQueue extends Queue {
    /** The most successful entries that one {@link #read} reports. */
    public static final int BATCH = 64;

    private static final MethodHandle READ = Downcalls.raw(fi_ops_cq.read.descriptor());
    private static final int ENTRY_SIZE = (int) fi_cq_msg_entry.sizeof();
    private static final int CONTEXT = (int) fi_cq_msg_entry.op_context$offset();
    private static final int FLAGS = (int) fi_cq_msg_entry.flags$offset();
    private static final int LENGTH = (int) fi_cq_msg_entry.len$offset();

    /** Receives finished operations, each identified by the context that it was posted with. */
    public interface Handler extends CompletionErrors.Handler {
        /** Reports a successful operation. The length is that of a received message, and means nothing for a send. */
        void onCompletion(long context, long length);
    }

    private final MemorySegment entries = fi_cq_msg_entry.allocateArray(BATCH, arena);
    private final ByteBuffer view = NativeMemory.viewOf(entries);
    private final CompletionErrors errors = new CompletionErrors(this);
    private final MemorySegment read;

    CompletionQueue(Fabric fabric, MemorySegment pointer) throws FabricException {
        super(fabric, pointer);
        read = fi_ops_cq.read(fid_cq.ops(pointer));
    }

    /**
     * Passes one batch of entries to the handler and returns their number. The handler must not read this queue, since
     * that would overwrite the batch.
     */
    public int read(Handler handler) throws FabricException {
        checkOpen();
        long count;
        try {
            count = (long) READ.invokeExact(read, id(), entries.address(), (long) BATCH);
        } catch (Throwable t) {
            throw Downcalls.unexpected(t);
        }
        if (count < 0) {
            return count == -Fi.FI_EAGAIN() ? 0 : errors.read(count, handler);
        }
        for (int entry = 0; entry < count * ENTRY_SIZE; entry += ENTRY_SIZE) {
            // On verbs, a peer's RDMA write with remote CQ data consumes a receive without filling it, and the entry
            // has the write's length. Report 0, so that the buffer's old bytes are not taken for a message.
            boolean filled = (view.getLong(entry + FLAGS) & Fi.FI_REMOTE_WRITE()) == 0;
            long context = view.getLong(entry + CONTEXT);
            try {
                handler.onCompletion(context, filled ? view.getLong(entry + LENGTH) : 0);
            } catch (RuntimeException | Error e) {
                handler.onHandlerFailed(context, e);
            }
        }
        return (int) count;
    }
}
