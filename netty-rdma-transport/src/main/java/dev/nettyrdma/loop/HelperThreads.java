package dev.nettyrdma.loop;

import io.netty.util.concurrent.DefaultThreadFactory;
import java.util.concurrent.Executor;
import java.util.concurrent.LinkedTransferQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/** The threads that make the calls which can block, so that no event loop does. They end when idle. */
public final class HelperThreads {
    /** A connect to a dead address can block a thread for 2 s. Up to this many can do so without delaying others. */
    private static final int MAX_THREADS = 64;

    public static final Executor EXECUTOR = newExecutor();

    private HelperThreads() {}

    /** Hands a task to an idle thread, else to a new one, and queues it only when no more may be started. */
    private static Executor newExecutor() {
        LinkedTransferQueue<Runnable> queue = new LinkedTransferQueue<>();
        ThreadPoolExecutor threads = new ThreadPoolExecutor(
                MAX_THREADS, MAX_THREADS, 5, TimeUnit.SECONDS, queue, new DefaultThreadFactory("rdma-helper", true));
        threads.allowCoreThreadTimeOut(true);
        return task -> {
            if (!queue.tryTransfer(task)) {
                threads.execute(task);
            }
        };
    }
}
