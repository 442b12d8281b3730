package dev.nettyrdma.fabric;

import static dev.nettyrdma.bindings.Fi.C_POINTER;

import dev.nettyrdma.bindings.fi_ops;
import dev.nettyrdma.bindings.fid;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.function.ToIntBiFunction;

/**
 * The base of every libfabric object ({@code struct fid}). It owns the native pointer, closes it once, and refuses use
 * after that. An object is used by one thread at a time.
 */
public abstract class Fid implements AutoCloseable {
    private static final System.Logger LOGGER = System.getLogger(Fid.class.getName());

    private final MemorySegment pointer;
    private boolean closed;

    Fid(MemorySegment pointer) {
        this.pointer = pointer;
    }

    /**
     * Makes a call that creates an object, and returns the object's pointer. The function gets a temporary arena and
     * the out-parameter for the pointer, and returns libfabric's result code.
     */
    static MemorySegment open(String call, ToIntBiFunction<Arena, MemorySegment> function) throws FabricException {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment result = arena.allocate(C_POINTER);
            FabricException.check(call, function.applyAsInt(arena, result));
            return result.get(C_POINTER, 0);
        }
    }

    /** Returns the object's native address, which is how events identify it. */
    public final long id() {
        return pointer.address();
    }

    final MemorySegment pointer() {
        checkOpen();
        return pointer;
    }

    /** Turns what would be a use after free into an exception. */
    final void checkOpen() {
        if (closed) {
            throw new IllegalStateException(getClass().getSimpleName() + " is closed");
        }
    }

    final void bind(String call, Fid other, long flags) throws FabricException {
        MemorySegment function = fi_ops.bind(fid.ops(pointer()));
        FabricException.check(call, fi_ops.bind.invoke(function, pointer, other.pointer(), flags));
    }

    final int control(int command, MemorySegment argument) {
        return fi_ops.control.invoke(fi_ops.control(fid.ops(pointer())), pointer, command, argument);
    }

    @Override
    public final void close() {
        if (!closed) {
            closed = true;
            int result = fi_ops.close.invoke(fi_ops.close(fid.ops(pointer)), pointer);
            if (result != 0) {
                LOGGER.log(
                        System.Logger.Level.WARNING,
                        "fi_close of " + getClass().getSimpleName() + ": " + Errno.describe(Math.abs(result)));
            }
        }
    }
}
