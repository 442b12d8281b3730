package dev.nettyrdma.path;

import java.time.Instant;
import java.time.temporal.ChronoUnit;
import org.jspecify.annotations.Nullable;

/**
 * One move of a stream.
 *
 * @param previousDevice the RDMA device that it left, or null if that provider has none
 * @param reason why, in words of our own
 */
public record PathChange(
        Instant time,
        String previousProvider,
        @Nullable String previousDevice,
        String provider,
        @Nullable String device,
        String reason) {
    @Override
    public String toString() {
        return time.truncatedTo(ChronoUnit.SECONDS) + " " + name(previousProvider, previousDevice) + " to "
                + name(provider, device) + ": " + reason;
    }

    private static String name(String provider, @Nullable String device) {
        return device == null ? provider : provider + " on " + device;
    }
}
