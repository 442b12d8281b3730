package dev.nettyrdma.loop;

import java.util.ArrayList;
import java.util.List;

/**
 * Activates, after a delay, the queues that have no descriptor to sleep on. Peers wake such a queue for their messages,
 * but it must be read again to notice what no peer can announce, such as room in a full queue. One deadline serves them
 * all, since an early read does no harm. Only the loop's thread uses this.
 */
final class RecheckTimer {
    private final List<Poller> waiting = new ArrayList<>();
    private long deadlineNanos;

    /** Has this queue activated within the given time. */
    void schedule(Poller poller, long delayNanos) {
        deadlineNanos = earlierOf(System.nanoTime() + delayNanos);
        if (!waiting.contains(poller)) {
            waiting.add(poller);
        }
    }

    /** Returns the given deadline, or this timer's if that is running and comes first. */
    long earlierOf(long otherNanos) {
        return !waiting.isEmpty() && deadlineNanos - otherNanos < 0 ? deadlineNanos : otherNanos;
    }

    void activateIfDue(long nowNanos) {
        while (!waiting.isEmpty() && nowNanos - deadlineNanos >= 0) {
            waiting.removeLast().activate();
        }
    }
}
