package dev.nettyrdma.status;

import dev.nettyrdma.provider.Provider;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What carries a connection, and how much it has carried. Any thread may ask, and may get a figure that lags a little. */
public interface Traffic {
    Provider provider();

    /** Returns the name of the RDMA device, or null if the provider uses none. */
    @Nullable
    String device();

    /** Returns the addresses between which the bytes travel now, or an empty string if they are the channel's own. */
    default String path() {
        return "";
    }

    /** Describes the latest moves to other paths, oldest first. */
    default List<String> moves() {
        return List.of();
    }

    /** Returns why a stream that may move is not on the fabric, an empty string if it is, or null if nothing is known. */
    default @Nullable String whyNotOnFabric() {
        return null;
    }

    long bytesSent();

    long bytesReceived();
}
