package dev.nettyrdma.loop;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * The shutdown hook that holds the JVM's exit until the open connections are {@linkplain Participant#isReadyForExit
 * ready} for it, or a time limit has passed. It closes nothing, since other hooks run meanwhile and may need their
 * channels. It is registered only while some engine is in use, so that it keeps no class loader alive.
 */
final class ExitHook extends Thread {
    /** How long a frozen peer or a blocked loop can hold up the exit. */
    private static final long MAX_WAIT_NANOS = TimeUnit.SECONDS.toNanos(3);

    private static final long PAUSE_NANOS = TimeUnit.MILLISECONDS.toNanos(1);
    private static final Set<Engine> ENGINES = new HashSet<>();
    private static @Nullable ExitHook registered;
    private static volatile boolean exiting;

    private final List<CompletableFuture<Boolean>> loopsReady = new ArrayList<>();
    private long deadlineNanos;

    private ExitHook() {
        super("rdma-exit");
    }

    static boolean isExiting() {
        return exiting;
    }

    static synchronized void add(Engine engine) {
        ENGINES.add(engine);
        if (registered == null) {
            ExitHook hook = new ExitHook();
            registered = hook;
            change(() -> Runtime.getRuntime().addShutdownHook(hook));
        }
    }

    static synchronized void remove(Engine engine) {
        ENGINES.remove(engine);
        ExitHook hook = registered;
        if (ENGINES.isEmpty() && hook != null) {
            registered = null;
            change(() -> Runtime.getRuntime().removeShutdownHook(hook));
        }
    }

    private static void change(Runnable hooks) {
        try {
            hooks.run();
        } catch (IllegalStateException e) {
            exiting = true; // The JVM has started its hooks.
        }
    }

    private static synchronized List<Engine> engines() {
        return List.copyOf(ENGINES);
    }

    /**
     * Sets every loop to work. The JVM calls this on the thread that is exiting. If a handler has called
     * {@code System.exit}, that is a loop which will never run another task, so its share is done here.
     */
    @Override
    @SuppressWarnings("UnsynchronizedOverridesSynchronized")
    public void start() {
        exiting = true;
        deadlineNanos = System.nanoTime() + MAX_WAIT_NANOS;
        List<Engine> own = new ArrayList<>();
        for (Engine engine : engines()) {
            if (engine.executor().isExecutorThread(currentThread())) {
                own.add(engine);
            } else {
                CompletableFuture<Boolean> ready = new CompletableFuture<>();
                if (engine.execute(() -> awaitOnLoop(engine, engine.participants(), ready))) {
                    loopsReady.add(ready);
                }
            }
        }
        try {
            own.forEach(this::awaitInPlace);
        } finally {
            super.start();
        }
    }

    /** Checks on a running loop, and again after each pause, until all its participants have been ready. */
    private static void awaitOnLoop(Engine engine, List<Participant> waiting, CompletableFuture<Boolean> ready) {
        engine.removeReadyForExit(waiting);
        if (waiting.isEmpty()) {
            ready.complete(true);
            return;
        }
        CompletableFuture.delayedExecutor(PAUSE_NANOS, TimeUnit.NANOSECONDS, Runnable::run)
                .execute(() -> {
                    if (!engine.execute(() -> awaitOnLoop(engine, waiting, ready))) {
                        ready.complete(false);
                    }
                });
    }

    private void awaitInPlace(Engine engine) {
        List<Participant> waiting = engine.participants();
        do {
            Uninterrupted.park(PAUSE_NANOS);
            engine.drainQueues();
            waiting.forEach(Participant::writeWithoutDispatch);
            engine.removeReadyForExit(waiting);
        } while (!waiting.isEmpty() && System.nanoTime() - deadlineNanos < 0);
    }

    @Override
    public void run() {
        CompletableFuture.allOf(loopsReady.toArray(CompletableFuture[]::new))
                .completeOnTimeout(null, deadlineNanos - System.nanoTime(), TimeUnit.NANOSECONDS)
                .join();
    }
}
