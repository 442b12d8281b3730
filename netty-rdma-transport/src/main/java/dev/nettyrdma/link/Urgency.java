package dev.nettyrdma.link;

import io.netty.util.concurrent.ThreadAwareExecutor;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/** Work that a thread must wait for, although it may be a loop, and another loop may be waiting for it likewise. */
final class Urgency {
    private static final long PAUSE_NANOS = TimeUnit.MILLISECONDS.toNanos(1);
    private static final Queue<Task> TASKS = new ConcurrentLinkedQueue<>();

    private record Task(ThreadAwareExecutor loop, Runnable work) {}

    private Urgency() {}

    /** Has the loop do the work at its next chance. A loop that has ended needs none. */
    static void submit(ThreadAwareExecutor loop, Runnable work) {
        Task task = new Task(loop, work);
        TASKS.add(task);
        try {
            loop.execute(Urgency::runOwnTasks);
        } catch (RejectedExecutionException e) {
            TASKS.remove(task);
        }
    }

    /** Waits, and meanwhile does the work that is meant for this thread. */
    static void await(CompletableFuture<?> done) {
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
