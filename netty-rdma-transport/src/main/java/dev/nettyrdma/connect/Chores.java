package dev.nettyrdma.connect;

import java.lang.System.Logger.Level;
import java.util.ArrayDeque;

/**
 * A listener's work that comes by the thousand: rejecting requests and ending sockets, each a system call or more. It is
 * done a batch at a time, so that the other connections of the loop are served in between.
 */
final class Chores {
    static final int BATCH = 16;

    private static final System.Logger LOGGER = System.getLogger(Chores.class.getName());

    private final ArrayDeque<Runnable> queue = new ArrayDeque<>();

    void add(Runnable chore) {
        queue.add(chore);
    }

    boolean isEmpty() {
        return queue.isEmpty();
    }

    void runBatch() {
        for (int count = 0; count < BATCH && !queue.isEmpty(); count++) {
            try {
                queue.remove().run();
            } catch (RuntimeException e) {
                LOGGER.log(Level.ERROR, "A listener could not end a client's connect", e);
            }
        }
    }
}
