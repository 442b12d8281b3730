package dev.nettyrdma.loop;

import java.util.concurrent.TimeUnit;

/**
 * Recognises a stream of small writes that is made by one task after another. Sending after each such task would cost
 * more than its writes do, so their frames stay open over several tasks, for a bounded time. Only the loop's thread uses
 * this.
 */
final class TaskWrites {
    /** Fewer writes than this are more likely to be requests that someone waits for. */
    static final int STREAMING_WRITES = 16;

    private static final long MAX_DELAY_NANOS = TimeUnit.MICROSECONDS.toNanos(100);

    private int writes;
    private boolean merging;
    private long deadlineNanos;

    void count() {
        writes++;
    }

    /** Tells whether the writes since the last call should wait for those of the tasks that are queued now. */
    boolean keepMerging(long nowNanos) {
        boolean streaming = writes >= STREAMING_WRITES;
        writes = 0;
        if (streaming && !merging) {
            deadlineNanos = nowNanos + MAX_DELAY_NANOS;
            merging = true;
        } else {
            merging = streaming && nowNanos - deadlineNanos < 0;
        }
        return merging;
    }
}
