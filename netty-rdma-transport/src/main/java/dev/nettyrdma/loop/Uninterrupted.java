package dev.nettyrdma.loop;

import java.io.IOException;
import java.util.concurrent.locks.LockSupport;

/**
 * Shields calls on the JDK's channels from a loop thread's interrupt flag. Netty's epoll transport ignores that flag,
 * so a task may leave it set for good, whereas such a channel closes itself when it finds it. The flag is put back
 * afterwards, because it is the application's.
 */
public final class Uninterrupted {
    /** A call that the interrupt flag would make fail. */
    public interface Call<T> {
        T run() throws IOException;
    }

    private Uninterrupted() {}

    public static <T> T call(Call<T> call) throws IOException {
        boolean interrupted = Thread.interrupted();
        try {
            return call.run();
        } finally {
            restore(interrupted);
        }
    }

    /** Pauses the thread. The flag would end each pause at once, and so make a waiting loop spin. */
    static void park(long nanos) {
        boolean interrupted = Thread.interrupted();
        LockSupport.parkNanos(nanos);
        restore(interrupted);
    }

    private static void restore(boolean interrupted) {
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
    }
}
