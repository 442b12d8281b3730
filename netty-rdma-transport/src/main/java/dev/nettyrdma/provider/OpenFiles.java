package dev.nettyrdma.provider;

import dev.nettyrdma.fabric.FileDescriptorHeadroom;
import dev.nettyrdma.fabric.ProcessWide;
import java.io.IOException;
import java.net.SocketException;

/**
 * Guards against running out of file descriptors, and adds the remedy to errors that a lack of them may have caused.
 */
public final class OpenFiles {
    private static final Object LOCK = ProcessWide.get("descriptors.lock", Object::new);

    private OpenFiles() {}

    /** Opens something that uses file descriptors. */
    public interface Opener<T> {
        T open() throws IOException;
    }

    /**
     * Opens a JDK or Netty socket, and turns any failure into a {@link SocketException}, with the remedy if descriptors
     * are scarce. That includes the unchecked exceptions that Netty's constructors throw.
     */
    public static <S> S socket(Opener<S> opener) throws SocketException {
        try {
            return opener.open();
        } catch (IOException | RuntimeException e) {
            throw new SocketException(
                    e.getMessage() + (FileDescriptorHeadroom.areScarce() ? "; " + FileDescriptorHeadroom.REMEDY : ""),
                    e);
        }
    }

    /**
     * Runs the opener only if enough descriptors are free, for a provider that crashes when it runs out. It takes a
     * lock so that two loops cannot both count on the same free descriptors.
     */
    static <T> T openIfSpare(Opener<T> opener) throws IOException {
        synchronized (LOCK) {
            requireSpare();
            return opener.open();
        }
    }

    static void requireSpare() throws SocketException {
        if (FileDescriptorHeadroom.areScarce()) {
            throw new SocketException(FileDescriptorHeadroom.SCARCE);
        }
    }

    /**
     * Returns the given remedy, preceded by advice on file descriptors if few are left. Providers report a lack of
     * descriptors as a lack of memory, a missing device or an I/O error, so their error code cannot be relied on.
     */
    public static String withDescriptorHint(String otherRemedy) {
        return FileDescriptorHeadroom.areScarce()
                ? FileDescriptorHeadroom.SCARCE + ". Otherwise: " + otherRemedy
                : otherRemedy;
    }
}
