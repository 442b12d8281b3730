package dev.nettyrdma.loop;

import io.netty.util.concurrent.ThreadAwareExecutor;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/** Work that a thread must wait for, although it may be a loop, and another loop may be waiting for it likewise. */
public final class BlockingLoopCalls {
    private static final long PAUSE_NANOS = TimeUnit.MILLISECONDS.toNanos(1);
    private static final Queue<Task> TASKS = new ConcurrentLinkedQueue<>();

    private record Task(ThreadAwareExecutor loop, Runnable work) {}

    private BlockingLoopCalls() {}

    /** Has the loop do the work at its next chance. A loop that has ended needs none. */
    public static void submit(ThreadAwareExecutor loop, Runnable work) {
        Task task = new Task(loop, work);
        TASKS.add(task);
        if (!LoopTasks.later(loop, BlockingLoopCalls::runOwnTasks)) {
            TASKS.remove(task);
        }
    }

    /** Waits, and meanwhile does the work that is meant for this thread. */
    public static void await(CompletableFuture<?> done) {
        for (runOwnTasks(); !done.isDone(); runOwnTasks()) {
            LockSupport.parkNanos(PAUSE_NANOS);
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
