package dev.nettyrdma.loop;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;

/**
 * The queues of one kind (completion or event) that an {@link Engine} reads on every turn. The others are armed, and
 * cost nothing until their descriptor signals, so the cost of a turn depends only on the busy queues. Only the loop's
 * thread uses this.
 */
public final class ActiveQueues {
    private final List<Poller> pollers = new ArrayList<>();

    ActiveQueues() {}

    void add(Poller poller) {
        pollers.add(poller);
    }

    boolean isEmpty() {
        return pollers.isEmpty();
    }

    /** Reads one batch from each queue, and returns the number of entries. Reading one queue can activate others. */
    int poll() {
        int work = 0;
        for (int i = 0; i < pollers.size(); i++) {
            work += pollers.get(i).poll();
        }
        return work;
    }

    /** Arms each queue that has nothing left to read. */
    void arm() {
        removeIf(Poller::arm);
    }

    /** Arms each queue that has had nothing since the last call. */
    void armIdle() {
        removeIf(Poller::armIfIdle);
    }

    /** Removes the queues that the predicate arms. It goes backwards, by index, because arming one can add another. */
    private void removeIf(Predicate<Poller> armed) {
        for (int i = pollers.size() - 1; i >= 0; i--) {
            if (armed.test(pollers.get(i))) {
                pollers.remove(i);
            }
        }
    }
}
