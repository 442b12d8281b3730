package dev.nettyrdma.memory;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.WeakHashMap;

/**
 * Notifies watchers when an application closes an {@link Arena}, before its memory is freed. That lets a region over
 * the memory be revoked in time. This class is thread-safe.
 */
public final class Arenas {
    /**
     * The watchers of each arena. A cleanup action cannot be removed from an arena, so one for each watcher would leak.
     * Each arena gets a single action instead, which runs this set.
     */
    private static final Map<MemorySegment.Scope, Set<Watcher>> WATCHERS = new WeakHashMap<>();

    /** A callback for an arena's close. It is referenced weakly, so whoever passes it in must keep it reachable. */
    public interface Watcher {
        /** Runs on the thread that closes the arena. The memory is freed when this returns. */
        void beforeFree();
    }

    private Arenas() {}

    /**
     * Has the watcher called when the segment's arena is closed. The arena must not be confined, because that kind
     * frees its memory before it runs any cleanup action.
     */
    public static void watch(MemorySegment segment, Watcher watcher) {
        synchronized (WATCHERS) {
            WATCHERS.computeIfAbsent(segment.scope(), scope -> attachCleanup(segment))
                    .add(watcher);
        }
    }

    private static Set<Watcher> attachCleanup(MemorySegment segment) {
        Set<Watcher> watchers = Collections.newSetFromMap(new WeakHashMap<>());
        segment.reinterpret(new ScopeOnlyArena(segment.scope()), freed -> {
            List<Watcher> current;
            synchronized (WATCHERS) {
                current = List.copyOf(watchers);
            }
            current.forEach(Watcher::beforeFree);
        });
        return watchers;
    }

    /** Presents a scope as an arena. Attaching a cleanup action needs an arena, and a segment has only its scope. */
    private record ScopeOnlyArena(MemorySegment.Scope scope) implements Arena {
        @Override
        public MemorySegment allocate(long byteSize, long byteAlignment) {
            throw new UnsupportedOperationException();
        }

        @Override
        public void close() {
            throw new UnsupportedOperationException();
        }
    }
}
