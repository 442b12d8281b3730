package dev.nettyrdma.status;

import dev.nettyrdma.fabric.ProcessWide;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Shows the {@link Census} through JMX and the {@link StatusSocket}, for as long as the process has an event loop of ours.
 * After that it leaves no thread, hook or bean that would keep a class loader alive. Where several copies of this library
 * have loops, the one that came first does this for all. This class is thread-safe.
 */
public final class StatusPublisher {
    /** How long the publisher's thread waits before it starts its work, so that it does not slow a program's start. */
    private static final long DELAY_MILLIS = 1000;

    /** For each copy that has loops, what starts its publisher. Its lock guards the fields of this class. */
    private static final List<Runnable> COPIES = ProcessWide.get("status.copies", ArrayList::new);

    private static final Runnable START = StatusPublisher::start;

    private static int loops;
    private static @Nullable StatusPublisher running;

    private final Thread thread = newThread(this::run, "rdma-status");

    /** Deletes the socket. It also ends the thread, for which the JVM would wait a moment if it were in native code. */
    private final Thread exitHook = newThread(this::closeSocket, "rdma-status-exit");

    private final @Nullable StatusSocket socket;
    private @Nullable StatusBean bean;

    private StatusPublisher(@Nullable StatusSocket socket) {
        this.socket = socket;
    }

    private static Thread newThread(Runnable task, String name) {
        Thread thread = Thread.ofPlatform()
                .name(name)
                .daemon()
                .inheritInheritableThreadLocals(false)
                .unstarted(task);
        thread.setContextClassLoader(ClassLoader.getSystemClassLoader());
        return thread;
    }

    /** Counts a new event loop. */
    public static void retain() {
        synchronized (COPIES) {
            if (loops++ == 0) {
                COPIES.add(START);
                if (COPIES.size() == 1) {
                    start();
                }
            }
        }
    }

    /** Counts an event loop that has ended. */
    public static void release() {
        synchronized (COPIES) {
            if (--loops > 0) {
                return;
            }
            boolean wasFirst = COPIES.indexOf(START) == 0;
            COPIES.remove(START);
            if (running != null) {
                running.stop();
                running = null;
            }
            if (wasFirst && !COPIES.isEmpty()) {
                COPIES.getFirst().run();
            }
        }
    }

    private static void start() {
        StatusSocket socket = null;
        try {
            socket = StatusSocket.open();
        } catch (IOException e) {
            // The MXBean still works, and the command names the likely causes.
        }
        StatusPublisher publisher = new StatusPublisher(socket);
        try {
            Runtime.getRuntime().addShutdownHook(publisher.exitHook);
        } catch (IllegalStateException e) {
            publisher.closeSocket(); // The JVM is exiting.
            return;
        }
        running = publisher;
        publisher.thread.start();
    }

    private void run() {
        try {
            Thread.sleep(DELAY_MILLIS);
            Census census = new Census();
            if (ModuleLayer.boot().findModule("java.management").isPresent()) {
                register(new StatusBean(), census);
            }
            if (socket != null) {
                socket.deleteStaleDirectories();
                socket.serve(census);
            }
        } catch (InterruptedException e) {
            // It has been stopped.
        }
    }

    private void register(StatusBean made, Census census) {
        synchronized (COPIES) {
            if (equals(running)) {
                made.register(census);
                bean = made;
            }
        }
    }

    private void closeSocket() {
        if (socket != null) {
            socket.close();
        }
    }

    private void stop() {
        closeSocket();
        thread.interrupt();
        if (bean != null) {
            bean.unregister();
        }
        try {
            Runtime.getRuntime().removeShutdownHook(exitHook);
        } catch (IllegalStateException e) {
            // The JVM is exiting.
        }
    }
}
