package dev.nettyrdma.provider;

import java.util.stream.Collectors;

/**
 * Something that can carry a connection, such as {@code verbs} or {@code shm}. Each provider is one class in this
 * package and one entry in {@link Providers}. Instances are immutable, and all threads share them.
 *
 * <p>Other packages do not ask which provider they have. They ask for its kind, which is one of the subclasses below,
 * and for the traits and hooks that the kind declares:
 *
 * <ul>
 *   <li>a {@link MsgProvider} gives each connection a connected endpoint of its own;
 *   <li>an {@link RdmProvider} has the connections of a loop share one reliable-datagram endpoint;
 *   <li>the {@link SocketProvider} uses plain kernel sockets, and no libfabric.
 * </ul>
 */
public abstract sealed class Provider permits FabricProvider, SocketProvider {
    private final String name;

    Provider(String name) {
        this.name = name;
    }

    /** Returns the name that users write in their settings and see in meters and messages. */
    public final String name() {
        return name;
    }

    /**
     * Tells whether this provider's listeners take their ports from the kernel's TCP port space. A server needs the
     * same port on all its providers, and binds these first because a TCP port is the most likely to be taken. This
     * only orders the binds: {@link Providers#parseList} refuses the lists in which two want the same TCP port.
     */
    public boolean usesTcpPorts() {
        return true;
    }

    /** Returns the error for a one-sided call on a channel whose provider has no such operations. */
    public final UnsupportedOperationException noOneSidedAccess() {
        String capable = Providers.ALL.stream()
                .filter(MsgProvider.class::isInstance)
                .map(Provider::name)
                .collect(Collectors.joining(" or the "));
        return new UnsupportedOperationException(
                "one-sided access needs the " + capable + " provider, and this channel is on " + this);
    }

    @Override
    public final String toString() {
        return name;
    }
}
