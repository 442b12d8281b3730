package dev.nettyrdma.fabric;

import dev.nettyrdma.bindings.Fi;
import dev.nettyrdma.bindings.fi_cq_err_entry;
import dev.nettyrdma.bindings.fi_ops_cq;
import dev.nettyrdma.bindings.fid_cq;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** Reads the error entries of a completion queue. */
public final class CompletionErrors {
    private static final long ERROR_DATA_SIZE = 256;
    private static final int MAX_ERRORS_PER_READ = 1024;

    private final Fid queue;
    private final Arena arena = Arena.ofAuto();
    private final MemorySegment error = fi_cq_err_entry.allocate(arena);
    private final MemorySegment errorData = arena.allocate(ERROR_DATA_SIZE);

    /** Receives failed operations, each identified by the context that it was posted with. */
    public interface Handler {
        /**
         * Tells whether to report this operation's error. Closing an endpoint cancels all its posted receives, and
         * returning false saves building an exception for each.
         */
        default boolean isWanted(long context) {
            return true;
        }

        void onError(long context, FabricException error);

        /**
         * Reports that this handler threw on one operation's entry. The queue goes on with the next entry, which may be
         * another connection's. Override this to end whatever the operation belonged to, since it has lost an event.
         */
        default void onHandlerFailed(long context, Throwable cause) {
            System.getLogger(CompletionErrors.class.getName())
                    .log(System.Logger.Level.ERROR, "Unexpected exception while handling a completion", cause);
        }
    }

    CompletionErrors(Fid queue) {
        this.queue = queue;
    }

    /**
     * Handles the negative result of a queue's read. If it means that an error entry waits, this reads it and those
     * that directly follow it, and otherwise it throws. Returns the number of entries read.
     *
     * <p>Each endpoint that closes leaves an error entry for every receive that it had posted. Reading the queue anew
     * for each would have tcp 1.17 walk all its endpoints each time.
     */
    int read(long code, Handler handler) throws FabricException {
        if (code != -Fi.FI_EAVAIL()) {
            throw new FabricException("fi_cq_read", code);
        }
        int count = 0;
        while (count < MAX_ERRORS_PER_READ && readOne(handler)) {
            count++;
        }
        return count;
    }

    /** Reads the queue's next entry and returns true, if that is an error entry. */
    private boolean readOne(Handler handler) throws FabricException {
        // Always supply a buffer for the error data. Without one, verbs 1.17 stores an integer in the pointer field.
        error.fill((byte) 0);
        fi_cq_err_entry.err_data(error, errorData);
        fi_cq_err_entry.err_data_size(error, ERROR_DATA_SIZE);
        MemorySegment operations = fid_cq.ops(queue.pointer());
        long result = fi_ops_cq.readerr.invoke(fi_ops_cq.readerr(operations), queue.pointer(), error, 0);
        if (result == -Fi.FI_EAGAIN()) {
            return false;
        }
        if (result < 0) {
            throw new FabricException("fi_cq_readerr", result);
        }
        long context = fi_cq_err_entry.op_context(error).address();
        if (handler.isWanted(context)) {
            int failure = fi_cq_err_entry.err(error);
            String detail = failure == Fi.FI_EIO() ? ", " + describeStatus(operations) : "";
            try {
                handler.onError(context, new FabricException("transfer", failure, detail));
            } catch (RuntimeException | Error e) {
                handler.onHandlerFailed(context, e);
            }
        }
        return true;
    }

    /** Gives the device's own reason, such as "transport retry counter exceeded". */
    private String describeStatus(MemorySegment operations) {
        errorData.fill((byte) 0);
        MemorySegment text = fi_ops_cq.strerror.invoke(
                fi_ops_cq.strerror(operations),
                queue.pointer(),
                fi_cq_err_entry.prov_errno(error),
                MemorySegment.NULL,
                errorData,
                ERROR_DATA_SIZE - 1);
        return text.address() == 0 ? "status " + fi_cq_err_entry.prov_errno(error) : text.getString(0);
    }
}
