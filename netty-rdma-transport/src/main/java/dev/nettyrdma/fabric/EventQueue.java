package dev.nettyrdma.fabric;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import dev.nettyrdma.bindings.Fi;
import dev.nettyrdma.bindings.Libc;
import dev.nettyrdma.bindings.fi_eq_cm_entry;
import dev.nettyrdma.bindings.fi_eq_err_entry;
import dev.nettyrdma.bindings.fi_ops_eq;
import dev.nettyrdma.bindings.fid_eq;
import java.lang.foreign.MemorySegment;

/** An {@code fid_eq}, which reports connection events. Handshakes make progress only while it is being read. */
public final class EventQueue extends Queue {
    private static final long DATA_SIZE = 256;

    /** Receives connection events. An endpoint is identified by its {@link Fid#id}, and may be closed already. */
    public interface Handler {
        /** Reports a client's request and its private data. The handler owns the info, and must close it. */
        default void onConnectRequest(Info request, byte[] data) {
            request.close();
        }

        default void onConnected(long endpoint, byte[] data) {}

        default void onShutdown(long endpoint) {}

        /** Reports a failure. If the peer rejected the connection, the data is the private data of its rejection. */
        void onError(long endpoint, FabricException error, byte[] data);
    }

    private final MemorySegment event = arena.allocate(JAVA_INT);
    private final MemorySegment entry = arena.allocate(fi_eq_cm_entry.sizeof() + DATA_SIZE, Long.BYTES);
    private final MemorySegment error = fi_eq_err_entry.allocate(arena);
    private final MemorySegment errorData = arena.allocate(DATA_SIZE);
    private final MemorySegment read;

    EventQueue(Fabric fabric, MemorySegment pointer) throws FabricException {
        super(fabric, pointer);
        read = fi_ops_eq.read(fid_eq.ops(pointer));
    }

    /** Reports one event, or returns false if there is none. */
    public boolean read(Handler handler) throws FabricException {
        // Clear errno. After a short read, tcp 1.17 looks at it although the read did not set it. A stale EAGAIN would
        // make it keep a dead socket for ever.
        Libc.__errno_location().set(JAVA_INT, 0, 0);
        long length = fi_ops_eq.read.invoke(read, pointer(), event, entry, entry.byteSize(), 0);
        if (length == 0 || length == -Fi.FI_EAGAIN() || length == -Fi.FI_EINTR()) {
            return false;
        }
        if (length == -Fi.FI_EAVAIL()) {
            return readError(handler);
        }
        if (length < 0) {
            throw new FabricException("fi_eq_read", length);
        }
        int type = event.get(JAVA_INT, 0);
        long endpoint = fi_eq_cm_entry.fid(entry).address();
        byte[] data = copy(entry.asSlice(fi_eq_cm_entry.data$offset()), length - fi_eq_cm_entry.data$offset());
        if (type == Fi.FI_CONNREQ()) {
            handler.onConnectRequest(new Info(fi_eq_cm_entry.info(entry)), data);
        } else if (type == Fi.FI_CONNECTED()) {
            handler.onConnected(endpoint, data);
        } else if (type == Fi.FI_SHUTDOWN()) {
            handler.onShutdown(endpoint);
        }
        return true;
    }

    private boolean readError(Handler handler) throws FabricException {
        error.fill((byte) 0);
        fi_eq_err_entry.err_data(error, errorData.fill((byte) 0));
        fi_eq_err_entry.err_data_size(error, DATA_SIZE);
        long result = fi_ops_eq.readerr.invoke(fi_ops_eq.readerr(fid_eq.ops(pointer())), pointer(), error, 0);
        if (result == -Fi.FI_EAGAIN()) {
            return false;
        }
        if (result < 0) {
            throw new FabricException("fi_eq_readerr", result);
        }
        boolean hasData = fi_eq_err_entry.err_data(error).address() == errorData.address();
        handler.onError(
                fi_eq_err_entry.fid(error).address(),
                new FabricException("connection event", fi_eq_err_entry.err(error)),
                copy(errorData, hasData ? fi_eq_err_entry.err_data_size(error) : 0));
        return true;
    }

    private static byte[] copy(MemorySegment data, long length) {
        return data.asSlice(0, Math.clamp(length, 0, DATA_SIZE)).toArray(JAVA_BYTE);
    }
}
