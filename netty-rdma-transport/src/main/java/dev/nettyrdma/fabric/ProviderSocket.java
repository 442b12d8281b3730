package dev.nettyrdma.fabric;

import static java.lang.foreign.ValueLayout.JAVA_INT;

import dev.nettyrdma.bindings.Libc;
import dev.nettyrdma.bindings.timeval;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/**
 * A kernel socket that belongs to the tcp provider, as found by {@link WatchedSockets}. The provider can close it
 * whenever its queue is read, and anything in the process can then get the same descriptor. So the methods that change
 * the socket first check that the descriptor is still this socket's, and otherwise do nothing.
 *
 * @param inode distinguishes this socket from any other with the same file descriptor
 */
public record ProviderSocket(int descriptor, long inode) {
    private static final int RECEIVE_TIMEOUT_MICROS = 1;

    /** Tells whether the descriptor still refers to this socket. Reading the link needs no free descriptor. */
    private boolean isOpen() {
        try {
            return Files.readSymbolicLink(Path.of("/proc/self/fd/" + descriptor))
                    .toString()
                    .equals("socket:[" + Long.toUnsignedString(inode) + "]");
        } catch (IOException e) {
            return false;
        }
    }

    /** Returns the address of the other end, or null if the socket is not connected or is not IP. */
    public @Nullable InetSocketAddress remoteAddress() {
        return SocketAddresses.query((struct, length) -> Libc.getpeername(descriptor, struct, length));
    }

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
        if (!isOpen()) {
            return;
        }
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment time = timeval.allocate(arena);
            timeval.tv_usec(time, RECEIVE_TIMEOUT_MICROS);
            Libc.setsockopt(descriptor, Libc.SOL_SOCKET(), Libc.SO_RCVTIMEO(), time, (int) time.byteSize());
        }
    }

    /** Shuts the socket down, so that the provider reads the end of the stream and closes the socket itself. */
    public void shutDown() {
        if (isOpen()) {
            Libc.shutdown(descriptor, Libc.SHUT_RDWR());
        }
    }

    /** Closes a socket that the provider has leaked. For one that it still uses, call {@link #shutDown}. */
    public void close() {
        if (isOpen()) {
            Libc.close(descriptor);
        }
    }
}
