package dev.nettyrdma.provider;

import dev.nettyrdma.fabric.SpareDescriptors;
import java.io.IOException;
import java.net.SocketException;

/** Refuses what needs more file descriptors than are left, and words the errors that come from a lack of them. */
public final class OpenFiles {
    private OpenFiles() {}

    /** Makes something that takes descriptors. */
    public interface Opener<T> {
        T open() throws IOException;
    }

    /** Makes a plain socket of Java's, or of Netty's, whose constructors throw an unchecked exception. */
    public static <S> S socket(Opener<S> opener) throws SocketException {
        try {
            return opener.open();
        } catch (IOException | RuntimeException e) {
            throw new SocketException(
                    e.getMessage() + (SpareDescriptors.areScarce() ? "; " + SpareDescriptors.REMEDY : ""), e);
        }
    }

    /** For a provider that does not survive running out. The lock keeps loops from counting on the same descriptors. */
    static synchronized <T> T withSpare(Opener<T> opener) throws IOException {
        requireSpare();
        return opener.open();
    }

    static void requireSpare() throws SocketException {
        if (SpareDescriptors.areScarce()) {
            throw new SocketException(SpareDescriptors.SCARCE);
        }
    }

    /**
     * Puts this remedy before another if it may be the true one. Providers report a lack of descriptors as one of memory,
     * as a missing device, or as an I/O error.
     */
    public static String suspectBefore(String otherRemedy) {
        return SpareDescriptors.areScarce() ? SpareDescriptors.SCARCE + ". Otherwise: " + otherRemedy : otherRemedy;
    }
}
