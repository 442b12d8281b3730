package dev.nettyrdma.fabric;

import java.util.ArrayDeque;

/** Closes what a set-up has opened so far, newest first, unless the set-up gets to its end. */
public final class Rollback implements AutoCloseable {
    private final ArrayDeque<Fid> opened = new ArrayDeque<>();

    public <T extends Fid> T add(T object) {
        opened.push(object);
        return object;
    }

    public <T> T commit(T result) {
        opened.clear();
        return result;
    }

    @Override
    public void close() {
        opened.forEach(Fid::close);
    }
}
