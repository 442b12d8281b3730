package dev.nettyrdma.fabric;

import static dev.nettyrdma.bindings.Libc.C_POINTER;
import static java.lang.foreign.MemorySegment.NULL;
import static java.util.Objects.requireNonNull;

import dev.nettyrdma.bindings.Libc;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Shows native code some extra environment variables until it is closed, and then puts the old values back.
 * libfabric takes its settings from nowhere else, and child processes would inherit whatever is left there.
 *
 * <p>This replaces libc's {@code environ} pointer and edits no array. {@code setenv} would move or free the array while
 * another thread reads it, to look up a variable or to start a child.
 *
 * <p>Several threads may have overlays open at once, if they agree on the values. Each must be closed exactly once.
 */
public final class EnvironmentOverlay implements AutoCloseable {
    /** How many of the latest arrays are not yet freed, because another thread may still be reading one. */
    private static final int KEPT_ARRAYS = 64;

    /** Guards the static fields and each change of {@code environ}. It is not held while an overlay is open. */
    private static final Object LOCK = ProcessWide.get("environment.lock", Object::new);

    private static final ArrayDeque<MemorySegment> ARRAYS = ProcessWide.get("environment.arrays", ArrayDeque::new);

    /** The {@code NAME=value} strings. They are never freed, because {@code getenv} returns pointers into them. */
    private static final Map<String, MemorySegment> STRINGS = new HashMap<>();

    /** The variables that open overlays have set, by name, each with the entries of that name which it hides. */
    private static final Map<String, List<MemorySegment>> HIDDEN = ProcessWide.get("environment.hidden", HashMap::new);

    /** How many open overlays have set each variable. It stays set until the last of them closes. */
    private static final Map<String, Integer> OVERLAYS = ProcessWide.get("environment.overlays", HashMap::new);

    /** What closing an overlay takes back. */
    enum Undo {
        OWN_VARIABLES,

        /** Also what native code has set meanwhile. That includes other threads' changes, which look no different. */
        EVERY_CHANGE
    }

    private final MemorySegment environ = findEnviron();
    private final Set<String> names;

    /** The entries to go back to, for {@link Undo#EVERY_CHANGE}. The array itself may be freed by a {@code setenv}. */
    private final @Nullable List<MemorySegment> snapshot;

    EnvironmentOverlay(Map<String, String> variables, Undo undo) {
        // Java copies the environment on first use. Have it do so now, so that its copy never holds these variables.
        System.getenv();
        names = Set.copyOf(variables.keySet());
        synchronized (LOCK) {
            List<MemorySegment> entries = currentEntries();
            variables.forEach((name, value) -> {
                List<MemorySegment> hidden = removeNamed(entries, name);
                HIDDEN.putIfAbsent(name, hidden);
                OVERLAYS.merge(name, 1, Integer::sum);
                entries.add(entryFor(name, value));
            });
            snapshot = undo == Undo.EVERY_CHANGE ? entries : null;
            install(arrayOf(entries));
        }
    }

    /**
     * Sets a variable when the process exits, before the destructors of the libraries that are loaded by now. The exit
     * handler is libc's own {@code putenv}, because no Java code can run by then.
     */
    static void setAtExit(String name, String value) {
        synchronized (LOCK) {
            Libc.__cxa_atexit(Libc.putenv$address(), entryFor(name, value), NULL);
        }
    }

    private static MemorySegment entryFor(String name, String value) {
        return STRINGS.computeIfAbsent(name + "=" + value, Arena.global()::allocateFrom);
    }

    /** Removes the entries for one variable, and returns them. */
    private static List<MemorySegment> removeNamed(List<MemorySegment> entries, String name) {
        List<MemorySegment> named = entries.stream()
                .filter(entry -> entry.getString(0).startsWith(name + "="))
                .toList();
        entries.removeAll(named);
        return named;
    }

    /** Searches the whole process and not only libc, because a program that embeds the JVM can have its own copy. */
    private static MemorySegment findEnviron() {
        try (Arena arena = Arena.ofConfined()) {
            return Libc.dlsym(NULL, arena.allocateFrom("environ"));
        }
    }

    private List<MemorySegment> currentEntries() {
        MemorySegment array = environ.get(C_POINTER, 0);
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
        synchronized (LOCK) {
            List<MemorySegment> entries = snapshot != null ? snapshot : currentEntries();
            for (String name : names) {
                if (OVERLAYS.merge(name, -1, Integer::sum) == 0) {
                    removeNamed(entries, name);
                    entries.addAll(requireNonNull(HIDDEN.remove(name)));
                }
            }
            install(arrayOf(entries));
        }
    }
}
