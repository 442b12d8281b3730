package dev.nettyrdma.link;

import dev.nettyrdma.fabric.Fid;
import java.util.ArrayDeque;

/** Closes what a set-up has opened so far, newest first, unless the set-up gets to its end. */
final class Rollback implements AutoCloseable {
    private final ArrayDeque<Fid> opened = new ArrayDeque<>();

    <T extends Fid> T add(T object) {
        opened.push(object);
        return object;
    }

    <T> T commit(T result) {
        opened.clear();
        return result;
    }

    @Override
    public void close() {
        opened.forEach(Fid::close);
    }
}
