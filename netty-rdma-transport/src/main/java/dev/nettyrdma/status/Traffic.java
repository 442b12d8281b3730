package dev.nettyrdma.status;

import dev.nettyrdma.provider.Provider;
import org.jspecify.annotations.Nullable;

/** What carries a connection, and how much it has carried. Any thread may ask, and may get a figure that lags a little. */
public interface Traffic {
    Provider provider();

    /** Returns the name of the RDMA device, or null if the provider uses none. */
    @Nullable
    String device();

    long bytesSent();

    long bytesReceived();
}
