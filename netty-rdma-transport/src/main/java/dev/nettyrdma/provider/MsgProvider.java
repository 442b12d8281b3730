package dev.nettyrdma.provider;

import dev.nettyrdma.fabric.FabricException;
import dev.nettyrdma.fabric.Info;
import dev.nettyrdma.stream.Geometry;
import java.io.IOException;
import java.net.BindException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import org.jspecify.annotations.Nullable;

/**
 * A provider with connected endpoints ({@code FI_EP_MSG}), one for each connection. The defaults below describe a
 * provider with no quirks, and a subclass overrides those in which it differs.
 */
public abstract non-sealed class MsgProvider extends FabricProvider {
    MsgProvider(String name, Geometry geometry, int inPlaceThreshold) {
        super(name, name, geometry, inPlaceThreshold);
    }

    @Override
    public final MsgProvider connectsOver() {
        return this;
    }

    /** Returns the hints that ask libfabric for this provider's connected endpoints. The caller closes them. */
    final Info hints() {
        return Info.hints(fabricName()).connected(Geometry.DEFAULT.queueDepth());
    }

    @Override
    Info discover() throws FabricException {
        try (Info hints = hints()) {
            return hints.resolveWildcard().source(null);
        }
    }

    /**
     * Describes the endpoint that would connect to an address. The caller closes the result.
     *
     * @param local the address that the client has bound, or null to let the provider choose
     */
    public abstract Info route(@Nullable InetSocketAddress local, InetSocketAddress remote) throws IOException;

    /** Returns the {@link #inPlaceThreshold} for the first frame after the peer's bytes, which is seldom merged. */
    public int inPlaceThresholdForReply() {
        return inPlaceThreshold();
    }

    /** Tells whether {@link #route} and opening a client's endpoint can block, so that a helper thread must do them. */
    public boolean blocksWhileConnecting() {
        return false;
    }

    /** Returns the name of the domain that can serve an endpoint. A loop opens one domain for each name. */
    public String domainName(Info endpoint) {
        return endpoint.domainName();
    }

    /**
     * Tells whether reading the event queue can add completions without signalling the completion queue's descriptor.
     */
    public boolean eventReadsAddCompletions() {
        return false;
    }

    /** Refuses an address on which this provider would listen although no client could reach it there. */
    public void checkListenAddress(InetAddress address) throws BindException {}

    /** Adjusts the description of a listener on the IPv6 wildcard so that it takes IPv4 clients too. */
    public Info allowBothIpVersions(Info listener) {
        return listener;
    }

    /** Turns the failure of a bind into the exception that a socket would give, with a remedy. */
    public IOException explainBindFailure(FabricException error, InetAddress address) {
        return Diagnosis.ofBind(error);
    }

    /** Tells whether a connection request reports the address that the client dialled, rather than the listener's. */
    public boolean reportsDialledAddress() {
        return true;
    }

    /**
     * Tells whether a listener accepts kernel sockets and then waits, with no timeout, for each to send its connection
     * request. If so, the transport must itself limit those unfinished handshakes.
     */
    public boolean waitsOnAcceptedSockets() {
        return false;
    }
}
