package dev.nettyrdma.management;

import java.util.List;

/**
 * The connections of a whole process, in all its groups and all its copies of Netty. The transport registers it with the
 * platform's MBean server, as {@value #NAME}, a second after the first event loop is made, and until the last has ended.
 *
 * <p>Any thread may read it. It waits for no event loop, so it answers even if one is blocked.
 */
public interface RdmaStatusMXBean {
    /** The name under which it is registered. */
    String NAME = "dev.nettyrdma:type=Status";

    /** {@return the connections that are open or still closing, oldest first} */
    List<ConnectionStatus> getConnections();

    /** {@return the server channels that are bound, oldest first} */
    List<ListenerStatus> getListeners();

    /** {@return the totals of each provider that has carried a connection, by name} */
    List<ProviderStatus> getProviders();

    /** {@return the bytes of pooled memory: receive slots, send buffers and the pools of the allocator} */
    long getRegisteredMemory();

    /** {@return the cap on {@link #getRegisteredMemory()}} */
    long getMaxRegisteredMemory();

    /** {@return the bytes that count against the memlock limit} */
    long getPinnedMemory();
}
