package dev.nettyrdma.fabric;

import dev.nettyrdma.bindings.Fi;
import dev.nettyrdma.bindings.fi_ops_fabric;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.MethodHandle;

/** The base of the event and completion queues that have a file descriptor, on which a loop can sleep in epoll. */
public abstract class Queue extends Fid {
    private static final MethodHandle TRY_WAIT = Downcalls.raw(fi_ops_fabric.trywait.descriptor());

    /** Owns the memory that calls on this queue read and fill. */
    final Arena arena = Arena.ofAuto();

    private final long fabric;
    private final MemorySegment tryWait;
    /** The array of objects that {@code fi_trywait} takes, which holds only this queue. */
    private final MemorySegment tryWaitFids;

    private final int fileDescriptor;

    Queue(Fabric fabric, MemorySegment pointer) throws FabricException {
        super(pointer);
        this.fabric = fabric.id();
        tryWait = fi_ops_fabric.trywait(fabric.operations());
        tryWaitFids = arena.allocateFrom(ValueLayout.ADDRESS, pointer);
        MemorySegment descriptor = arena.allocate(ValueLayout.JAVA_INT);
        int result = control(Fi.FI_GETWAIT(), descriptor);
        if (result != 0) {
            close();
            throw new FabricException("fi_control(FI_GETWAIT)", result);
        }
        fileDescriptor = descriptor.get(ValueLayout.JAVA_INT, 0);
    }

    /** Returns the descriptor to watch, level-triggered. It belongs to libfabric: never read or close it. */
    public final int fileDescriptor() {
        return fileDescriptor;
    }

    /**
     * Prepares for sleeping, with {@code fi_trywait}, so that the next entry signals the file descriptor. Returns false
     * if the caller must read the queue and try again before it sleeps.
     */
    public final boolean arm() throws FabricException {
        checkOpen();
        int result;
        try {
            result = (int) TRY_WAIT.invokeExact(tryWait, fabric, tryWaitFids.address(), 1);
        } catch (Throwable t) {
            throw Downcalls.unexpected(t);
        }
        if (result == -Fi.FI_EAGAIN() || result == -Fi.FI_EINTR()) {
            return false;
        }
        FabricException.check("fi_trywait", result);
        return true;
    }
}
