package dev.nettyrdma.memory;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.WeakHashMap;

/** Tells of an arena's close while its memory is still there. */
public final class Arenas {
    /** An arena never forgets an action, so it is given one, which serves all who watch it. */
    private static final Map<MemorySegment.Scope, Set<Watcher>> WATCHERS = new WeakHashMap<>();

    /** Is held weakly. */
    public interface Watcher {
        /** Runs on the thread that closes the arena. The memory is freed when this returns. */
        void beforeFree();
    }

    private Arenas() {}

    /** The arena must not be confined: that kind frees its memory before it runs any action. */
    public static void watch(MemorySegment segment, Watcher watcher) {
        synchronized (WATCHERS) {
            WATCHERS.computeIfAbsent(segment.scope(), scope -> hook(segment)).add(watcher);
        }
    }

    private static Set<Watcher> hook(MemorySegment segment) {
        Set<Watcher> watchers = Collections.newSetFromMap(new WeakHashMap<>());
        segment.reinterpret(new Borrowed(segment.scope()), freed -> {
            List<Watcher> current;
            synchronized (WATCHERS) {
                current = List.copyOf(watchers);
            }
            current.forEach(Watcher::beforeFree);
        });
        return watchers;
    }

    /** An action can be attached only through an arena, and a segment knows only its scope. */
    private record Borrowed(MemorySegment.Scope scope) implements Arena {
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
