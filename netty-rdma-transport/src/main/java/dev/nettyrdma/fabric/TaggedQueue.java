package dev.nettyrdma.fabric;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.nettyrdma.bindings.Fi;
import dev.nettyrdma.bindings.fi_cq_tagged_entry;
import dev.nettyrdma.bindings.fi_ops_cq;
import dev.nettyrdma.bindings.fid_cq;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.nio.ByteBuffer;

/** The completion queue of a {@link TaggedEndpoint}. It can only be polled, because shm has no wait descriptor. */
public final class TaggedQueue extends Fid {
    private static final MethodHandle READ = Downcalls.raw(fi_ops_cq.readfrom.descriptor());
    private static final int ENTRY_SIZE = (int) fi_cq_tagged_entry.sizeof();
    private static final int CONTEXT = (int) fi_cq_tagged_entry.op_context$offset();
    private static final int LENGTH = (int) fi_cq_tagged_entry.len$offset();
    private static final int TAG = (int) fi_cq_tagged_entry.tag$offset();

    private final Arena arena = Arena.ofAuto();
    private final MemorySegment entries = fi_cq_tagged_entry.allocateArray(CompletionQueue.BATCH, arena);
    private final MemorySegment sources = arena.allocate(JAVA_LONG, CompletionQueue.BATCH);
    private final ByteBuffer entriesView = NativeMemory.viewOf(entries);
    private final ByteBuffer sourcesView = NativeMemory.viewOf(sources);
    private final CompletionErrors errors = new CompletionErrors(this);
    private final MemorySegment read;

    /** Receives finished operations, each identified by the context that it was posted with. */
    public interface Handler extends CompletionErrors.Handler {
        /**
         * Reports a successful operation. For a receive, the source is the sender's number in the address vector. For a
         * send, only the context is meaningful.
         */
        void onCompletion(long context, long length, long tag, long source);
    }

    TaggedQueue(MemorySegment pointer) {
        super(pointer);
        read = fi_ops_cq.readfrom(fid_cq.ops(pointer));
    }

    /** Reads one batch of entries, and ignores them. */
    public void discard() throws FabricException {
        read(new Handler() {
            @Override
            public void onCompletion(long context, long length, long tag, long source) {}

            @Override
            public void onError(long context, FabricException error) {}
        });
    }

    /**
     * Passes one batch of entries to the handler and returns their number. The handler must not read this queue, since
     * that would overwrite the batch.
     */
    public int read(Handler handler) throws FabricException {
        checkOpen();
        long count;
        try {
            count = (long)
                    READ.invokeExact(read, id(), entries.address(), (long) CompletionQueue.BATCH, sources.address());
        } catch (Throwable t) {
            throw Downcalls.unexpected(t);
        }
        if (count < 0) {
            return count == -Fi.FI_EAGAIN() ? 0 : errors.read(count, handler);
        }
        for (int i = 0, entry = 0; i < count; i++, entry += ENTRY_SIZE) {
            long context = entriesView.getLong(entry + CONTEXT);
            try {
                handler.onCompletion(
                        context,
                        entriesView.getLong(entry + LENGTH),
                        entriesView.getLong(entry + TAG),
                        sourcesView.getLong(i * Long.BYTES));
            } catch (RuntimeException | Error e) {
                handler.onHandlerFailed(context, e);
            }
        }
        return (int) count;
    }
}
