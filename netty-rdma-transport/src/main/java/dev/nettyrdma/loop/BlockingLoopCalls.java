package dev.nettyrdma.loop;

import io.netty.util.concurrent.ThreadAwareExecutor;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;

/**
 * Lets a thread block until event loops have done some work for it, without a deadlock if that thread is itself a loop.
 * Two loops may each be waiting for the other, and neither runs its ordinary tasks meanwhile. So the work goes into a
 * process-wide queue, from which a waiting loop keeps running its own share.
 *
 * <p>This serves the immediate revocation of an exposed region, which must finish before its memory is freed.
 */
public final class BlockingLoopCalls {
    private static final long PAUSE_NANOS = TimeUnit.MILLISECONDS.toNanos(1);
    private static final Queue<Task> TASKS = new ConcurrentLinkedQueue<>();

    private record Task(ThreadAwareExecutor loop, Runnable work) {}

    private BlockingLoopCalls() {}

    /**
     * Has a loop run the work, either as a task or from inside {@link #await}. Any thread may call this. The work is
     * dropped if the loop has ended, since that loop has closed everything.
     */
    public static void submit(ThreadAwareExecutor loop, Runnable work) {
        Task task = new Task(loop, work);
        TASKS.add(task);
        if (!LoopTasks.later(loop, BlockingLoopCalls::runOwnTasks)) {
            TASKS.remove(task);
        }
    }

    /** Blocks until the future is done, and meanwhile runs the work that was submitted for the calling thread. */
    public static void await(CompletableFuture<?> done) {
        for (runOwnTasks(); !done.isDone(); runOwnTasks()) {
            Uninterrupted.park(PAUSE_NANOS);
        }
    }

    private static void runOwnTasks() {
        for (Task task : List.copyOf(TASKS)) {
            if (task.loop.isExecutorThread(Thread.currentThread()) && TASKS.remove(task)) {
                task.work.run();
            }
        }
    }
}
