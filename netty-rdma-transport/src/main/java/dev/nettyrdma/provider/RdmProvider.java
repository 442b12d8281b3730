package dev.nettyrdma.provider;

import dev.nettyrdma.fabric.Info;
import dev.nettyrdma.fabric.Library;
import dev.nettyrdma.stream.Geometry;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * A provider that has only reliable-datagram endpoints ({@code FI_EP_RDM}), which are connectionless. The connections
 * of a loop share one endpoint, and each is set up and monitored through a control connection on {@code tcp}.
 *
 * <p>The defaults below describe a provider with no quirks. Quirks that need state for each endpoint go in
 * {@link RdmHooks}.
 */
public abstract non-sealed class RdmProvider extends FabricProvider {
    private final int offerCode;

    /**
     * The code that opens a shared endpoint, which lives in a package above this one. {@link #openEndpoint} passes it the
     * provider's hooks, and the endpoint calls those for as long as it is open.
     */
    public interface EndpointOpener<T> {
        T open(RdmHooks hooks) throws IOException;
    }

    /**
     * Describes a provider.
     *
     * @param offerCode the byte that names this provider on the wire. It is listed in {@code docs/protocol.md}, and
     *     must never change or be reused for another provider
     * @param frameSize the largest message that the provider sends eagerly, without a rendezvous with the receiver
     */
    RdmProvider(String name, String fabricName, int offerCode, int frameSize, int inPlaceThreshold) {
        super(name, fabricName, Geometry.uniform(frameSize), inPlaceThreshold);
        this.offerCode = offerCode;
    }

    /** Returns the byte that names this provider in a handshake. */
    public final int offerCode() {
        return offerCode;
    }

    @Override
    public final MsgProvider connectsOver() {
        return Providers.TCP;
    }

    @Override
    Info discover() throws IOException {
        try (Info hints = Info.hints(fabricName()).reliableDatagrams()) {
            return hints.resolve();
        }
    }

    /**
     * Opens one endpoint, by calling the opener with the hooks for it. An override may first adjust the endpoint's
     * description, or refuse by throwing.
     */
    public <T> T openEndpoint(Info info, EndpointOpener<T> opener) throws IOException {
        return opener.open(RdmHooks.NONE);
    }

    /**
     * Checks a peer's endpoint before anything is sent to it.
     *
     * @param version the peer's libfabric version
     * @return why the endpoint is certain to be out of reach, or null if it is worth trying
     */
    public @Nullable String whyUnreachable(byte[] peerName, int version) {
        return null;
    }

    /**
     * Tells whether this provider uses no device and reaches only this host's processes. Its clients can then find their
     * server by a {@link ListenerName}, so it can be listed together with {@code socket}.
     */
    public boolean isForOneHost() {
        return false;
    }

    /** Returns how many peers one endpoint can have. shm allows 256, and rxm sizes its completion queue by this. */
    public int maxPeers() {
        return Library.UNIVERSE_SIZE;
    }

    /** Tells whether the source address in a receive completion reliably identifies the sender. */
    public boolean reportsTrueSender() {
        return true;
    }

    /** Tells whether a peer that dies in the middle of a send can block the endpoint's queue for all other peers. */
    public boolean canBeBlockedByDeadPeer() {
        return false;
    }

    @Override
    final String whyNoEndpoints() {
        return "it offers no ordered, tagged endpoints here. " + Diagnosis.LOG_LEVEL_HINT;
    }
}
