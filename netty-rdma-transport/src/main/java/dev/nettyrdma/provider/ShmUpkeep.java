package dev.nettyrdma.provider;

import dev.nettyrdma.fabric.ShmFile;
import dev.nettyrdma.loop.HelperThreads;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Looks after the files of this copy's open {@code shm} endpoints: it beats their hearts, and deletes them when the JVM
 * exits. With the last file gone, it leaves no hook or timer that would keep a class loader alive. It is thread-safe.
 */
final class ShmUpkeep {
    static final Executor DELAYED_HELPER =
            CompletableFuture.delayedExecutor(200, TimeUnit.MILLISECONDS, HelperThreads.EXECUTOR);

    private static final Map<String, ShmFile> FILES = new HashMap<>();
    private static @Nullable Thread exitHook;
    private static boolean exiting;
    private static boolean heartbeatScheduled;

    private ShmUpkeep() {}

    static synchronized void add(String name, ShmFile file) {
        FILES.put(name, file);
        if (exitHook == null) {
            Thread hook = new Thread(ShmUpkeep::onExit, "rdma-shm-cleanup");
            exitHook = hook;
            changeHooks(() -> Runtime.getRuntime().addShutdownHook(hook));
        }
        if (exiting) {
            deleteAfterHooks(name, file);
        }
        if (!heartbeatScheduled) {
            beat();
        }
    }

    /** Forgets a file, which the caller may then close. With the last, this deletes those of dead processes. */
    static synchronized void remove(String name) {
        FILES.remove(name);
        Thread hook = exitHook;
        if (FILES.isEmpty() && hook != null) {
            exitHook = null;
            changeHooks(() -> Runtime.getRuntime().removeShutdownHook(hook));
            ShmDirectory.deleteStaleFiles();
        }
    }

    private static void changeHooks(Runnable change) {
        try {
            change.run();
        } catch (IllegalStateException e) {
            exiting = true;
        }
    }

    private static synchronized void onExit() {
        exiting = true;
        FILES.forEach(ShmUpkeep::deleteAfterHooks);
        ShmDirectory.deleteStaleFiles();
    }

    /** Leaves the file until the last shutdown hook has ended, because the application's may still connect. */
    private static void deleteAfterHooks(String name, ShmFile file) {
        try {
            ShmDirectory.pathOf(name).toFile().deleteOnExit();
        } catch (IllegalStateException e) {
            file.delete(); // They have all ended.
        }
    }

    /** Shows other processes that this one runs, for as long as it has an endpoint. */
    private static synchronized void beat() {
        FILES.values().forEach(ShmFile::beat);
        heartbeatScheduled = !FILES.isEmpty();
        if (heartbeatScheduled) {
            DELAYED_HELPER.execute(ShmUpkeep::beat);
        }
    }
}
