package dev.nettyrdma.fabric;

import java.util.ArrayDeque;

/**
 * Closes the objects that a failed set-up has opened, newest first. Use it in a try-with-resources statement:
 * {@link #add} each object, and call {@link #commit} on success.
 */
public final class Rollback implements AutoCloseable {
    private final ArrayDeque<Fid> opened = new ArrayDeque<>();

    public <T extends Fid> T add(T object) {
        opened.push(object);
        return object;
    }

    /** Keeps all the added objects open, and returns its argument. */
    public <T> T commit(T result) {
        opened.clear();
        return result;
    }

    @Override
    public void close() {
        opened.forEach(Fid::close);
    }
}
