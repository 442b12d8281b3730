package dev.nettyrdma.loop;

import io.netty.util.concurrent.ThreadAwareExecutor;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;

/**
 * Hands work to an event loop that may have ended. That is no error for the callers: a loop closes its channels and
 * connections as it ends, so the work is no longer needed.
 */
public final class LoopTasks {
    private LoopTasks() {}

    /** Queues a task, from any thread. Returns false if the loop has ended, and so will never run it. */
    public static boolean later(Executor loop, Runnable task) {
        try {
            loop.execute(task);
            return true;
        } catch (RejectedExecutionException e) {
            return false;
        }
    }

    /** Runs a task at once if this is the loop's thread, and otherwise queues it as {@link #later} does. */
    public static boolean nowOrLater(ThreadAwareExecutor loop, Runnable task) {
        if (!loop.isExecutorThread(Thread.currentThread())) {
            return later(loop, task);
        }
        task.run();
        return true;
    }
}
