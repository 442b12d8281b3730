package dev.nettyrdma.fabric;

import static java.lang.foreign.ValueLayout.JAVA_INT;

import dev.nettyrdma.bindings.Libc;
import dev.nettyrdma.bindings.timeval;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/**
 * A kernel socket inside the tcp provider, from {@link WatchedSockets}. It is valid only until its queue is next read.
 *
 * @param inode tells a socket from an earlier one with the same descriptor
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

    /** Makes a blocking read give up after one tick of the kernel's clock. Accepted sockets inherit this. */
    public void limitBlocking() {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment time = timeval.allocate(arena);
            timeval.tv_usec(time, RECEIVE_TIMEOUT_MICROS);
            Libc.setsockopt(descriptor, Libc.SOL_SOCKET(), Libc.SO_RCVTIMEO(), time, (int) time.byteSize());
        }
    }

    /** Has the provider find the socket at its end, and so close it. */
    public void shutDown() {
        Libc.shutdown(descriptor, Libc.SHUT_RDWR());
    }

    /** Only for a socket that the provider has forgotten. */
    public void close() {
        Libc.close(descriptor);
    }
}
