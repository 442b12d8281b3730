package dev.nettyrdma.fabric;

import static java.lang.foreign.ValueLayout.JAVA_INT;

import dev.nettyrdma.bindings.Libc;
import dev.nettyrdma.bindings.timeval;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/**
 * A kernel socket that belongs to the tcp provider, as found by {@link WatchedSockets}. It is valid only until its
 * queue is next read, since the provider may close it then.
 *
 * @param inode distinguishes this socket from an earlier one with the same file descriptor
 */
public record ProviderSocket(int descriptor, String inode) {
    private static final int RECEIVE_TIMEOUT_MICROS = 1;

    public boolean isListening() {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment value = arena.allocate(JAVA_INT);
            MemorySegment length = arena.allocateFrom(JAVA_INT, Integer.BYTES);
            return Libc.getsockopt(descriptor, Libc.SOL_SOCKET(), Libc.SO_ACCEPTCONN(), value, length) == 0
                    && value.get(JAVA_INT, 0) != 0;
        }
    }

    /**
     * Makes a blocking read time out after one tick of the kernel's clock. Otherwise the provider blocks the event loop
     * when a client sends half a request. Accepted sockets inherit this from their listener.
     */
    public void setShortReceiveTimeout() {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment time = timeval.allocate(arena);
            timeval.tv_usec(time, RECEIVE_TIMEOUT_MICROS);
            Libc.setsockopt(descriptor, Libc.SOL_SOCKET(), Libc.SO_RCVTIMEO(), time, (int) time.byteSize());
        }
    }

    /** Shuts the socket down, so that the provider reads the end of the stream and closes the socket itself. */
    public void shutDown() {
        Libc.shutdown(descriptor, Libc.SHUT_RDWR());
    }

    /** Closes a socket that the provider has leaked. For one that it still uses, call {@link #shutDown}. */
    public void close() {
        Libc.close(descriptor);
    }
}
