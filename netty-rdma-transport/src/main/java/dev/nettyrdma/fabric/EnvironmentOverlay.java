package dev.nettyrdma.fabric;

import static dev.nettyrdma.bindings.Libc.C_POINTER;
import static java.lang.foreign.MemorySegment.NULL;

import dev.nettyrdma.bindings.Libc;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Shows native code some extra environment variables until it is closed, and then puts the old environment back.
 * libfabric takes its settings from nowhere else, and child processes would inherit whatever is left there.
 *
 * <p>This replaces libc's {@code environ} pointer and edits no array. {@code setenv} would move or free the array while
 * another thread reads it, to look up a variable or to start a child. Putting the old variables back also drops those
 * that libfabric's providers set for themselves.
 *
 * <p>One overlay is open at a time, and the thread that opened it must close it.
 */
public final class EnvironmentOverlay implements AutoCloseable {
    /** How many of the latest arrays are not yet freed, because another thread may still be reading one. */
    private static final int KEPT_ARRAYS = 64;

    /** Guards the static fields, and is held while an overlay is open. */
    private static final ReentrantLock LOCK = new ReentrantLock();

    private static final ArrayDeque<MemorySegment> ARRAYS = new ArrayDeque<>();

    /** The {@code NAME=value} strings. They are never freed, because {@code getenv} returns pointers into them. */
    private static final Map<String, MemorySegment> STRINGS = new HashMap<>();

    private final MemorySegment environ = findEnviron();

    /** A copy of the old array. The original cannot be put back, because a {@code setenv} in between may free it. */
    private final MemorySegment old;

    @SuppressWarnings("LockNotBeforeTry") // close() unlocks.
    EnvironmentOverlay(Map<String, String> variables) {
        // Java copies the environment on first use. Have it do so now, so that its copy never holds these variables.
        System.getenv();
        LOCK.lock();
        try {
            List<MemorySegment> entries = entriesOf(environ.get(C_POINTER, 0));
            old = arrayOf(entries);
            variables.forEach((name, value) -> {
                entries.removeIf(entry -> entry.getString(0).startsWith(name + "="));
                entries.add(STRINGS.computeIfAbsent(name + "=" + value, Arena.global()::allocateFrom));
            });
            install(arrayOf(entries));
        } catch (RuntimeException | Error e) {
            LOCK.unlock();
            throw e;
        }
    }

    /** Searches the whole process and not only libc, because a program that embeds the JVM can have its own copy. */
    private static MemorySegment findEnviron() {
        try (Arena arena = Arena.ofConfined()) {
            return Libc.dlsym(NULL, arena.allocateFrom("environ"));
        }
    }

    private static List<MemorySegment> entriesOf(MemorySegment array) {
        List<MemorySegment> entries = new ArrayList<>();
        while (array.address() != 0
                && array.getAtIndex(C_POINTER, entries.size()).address() != 0) {
            entries.add(array.getAtIndex(C_POINTER, entries.size()));
        }
        return entries;
    }

    private static MemorySegment arrayOf(List<MemorySegment> entries) {
        MemorySegment array = Info.C_HEAP.allocate(C_POINTER, entries.size() + 1);
        for (int i = 0; i < entries.size(); i++) {
            array.setAtIndex(C_POINTER, i, entries.get(i));
        }
        ARRAYS.add(array);
        if (ARRAYS.size() > KEPT_ARRAYS) {
            Libc.free(ARRAYS.remove());
        }
        return array;
    }

    private void install(MemorySegment array) {
        VarHandle.releaseFence();
        environ.set(C_POINTER, 0, array);
    }

    @Override
    public void close() {
        install(old);
        LOCK.unlock();
    }
}
