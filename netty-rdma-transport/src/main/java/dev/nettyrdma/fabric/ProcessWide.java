package dev.nettyrdma.fabric;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;

/**
 * Holds what must exist once in a process, however many copies of this library its class loaders have: budgets, totals
 * and locks. Other copies may be of other releases, so a value must be of one of the JDK's types, and the meaning of a
 * name must never change. This class is thread-safe.
 *
 * <p>The copies meet in a thread group that has no threads, since the tree of groups is the one list that all of them can
 * see and that no program minds. A system property that is no string would break those who list the properties.
 */
public final class ProcessWide {
    private static final String NAME = "netty-rdma-process";

    /** A group's parent holds it only weakly, so each copy keeps it alive here. */
    private static final Supplier<?> HOLDER = findOrMake();

    private static final class Holder extends ThreadGroup implements Supplier<Map<String, Object>> {
        private final Map<String, Object> values = new ConcurrentHashMap<>();

        Holder(ThreadGroup parent) {
            super(parent, NAME);
        }

        @Override
        public Map<String, Object> get() {
            return values;
        }
    }

    private ProcessWide() {}

    /** Returns the value of this name, which the first caller in the process makes. */
    @SuppressWarnings("unchecked")
    public static <T> T get(String name, Supplier<T> initial) {
        return (T) ((Map<String, Object>) HOLDER.get()).computeIfAbsent(name, absent -> initial.get());
    }

    private static Supplier<?> findOrMake() {
        ThreadGroup root = Thread.currentThread().getThreadGroup();
        while (root.getParent() != null) {
            root = root.getParent();
        }
        synchronized (root) {
            ThreadGroup[] groups = new ThreadGroup[2 * root.activeGroupCount() + 16];
            for (int i = root.enumerate(groups, false) - 1; i >= 0; i--) {
                ThreadGroup group = groups[i];
                if (group.getName().equals(NAME) && group instanceof Supplier<?> holder) {
                    return holder;
                }
            }
            return new Holder(root);
        }
    }
}
