package dev.nettyrdma.rdm;

import dev.nettyrdma.fabric.AddressVector;
import dev.nettyrdma.fabric.Domain;
import dev.nettyrdma.fabric.EventQueue;
import dev.nettyrdma.fabric.Fabric;
import dev.nettyrdma.fabric.FabricException;
import dev.nettyrdma.fabric.Info;
import dev.nettyrdma.fabric.Rollback;
import dev.nettyrdma.fabric.TaggedEndpoint;
import dev.nettyrdma.fabric.TaggedQueue;
import dev.nettyrdma.provider.Catalog;
import dev.nettyrdma.provider.RdmHooks;
import dev.nettyrdma.provider.RdmProvider;
import io.netty.util.collection.LongObjectHashMap;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.net.ProtocolException;
import java.net.SocketException;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Opens and closes the libfabric objects behind a {@link SharedEndpoint}, and keeps its table of peers. */
final class EndpointResources {
    private static final System.Logger LOGGER = System.getLogger(EndpointResources.class.getName());

    private static final int QUEUE_SIZE = 4096;

    final TaggedEndpoint endpoint;
    final TaggedQueue queue;
    final byte[] name;
    final int injectSize;
    final String domainName;
    final RdmHooks hooks;

    /**
     * The size of the address vector. An endpoint takes new connections only while it is less than half full, which
     * leaves room for the connects that are under way at that point.
     */
    private final int maxPeers;

    private final AddressVector addresses;
    private final EventQueue events;
    private final Rollback objects = new Rollback();

    /**
     * The peers by endpoint name. A peer is never removed, because shm 1.17 would give its stale state to the next one.
     * Instead, an endpoint that has filled up takes no new connections and closes with its last.
     */
    private final Map<ByteBuffer, RdmPeer> byName = new HashMap<>();

    private final LongObjectHashMap<RdmPeer> byAddress = new LongObjectHashMap<>();
    private boolean insertFailed;

    static EndpointResources open(RdmProvider provider) throws IOException {
        try (Info info = Catalog.template(provider)) {
            return provider.openEndpoint(info, hooks -> new EndpointResources(provider, info, hooks));
        }
    }

    private EndpointResources(RdmProvider provider, Info info, RdmHooks hooks) throws IOException {
        maxPeers = provider.maxPeers();
        this.hooks = hooks;
        domainName = info.domainName();
        try {
            injectSize = hooks.injectSize(info);
            Fabric fabric = objects.add(Fabric.open(info));
            events = objects.add(fabric.openEventQueue());
            Domain domain = objects.add(fabric.openDomain(info));
            queue = objects.add(domain.openTaggedQueue(QUEUE_SIZE));
            addresses = objects.add(domain.openAddressVector(maxPeers));
            endpoint = objects.add(domain.openTaggedEndpoint(info));
            endpoint.bindEventQueue(events);
            start();
            name = endpoint.name();
            hooks.afterStart(info, endpoint, queue);
        } catch (IOException | RuntimeException e) {
            hooks.close(objects::close);
            throw e;
        }
    }

    /** Starts the endpoint. If that fails and closing is unsafe, the objects are leaked by committing the rollback. */
    private void start() throws FabricException {
        try {
            endpoint.start(addresses, queue);
        } catch (FabricException e) {
            throw hooks.mustAbandonAfter(e) ? objects.commit(e) : e;
        }
    }

    /** Tells whether new connections may use this endpoint, as far as its peers are concerned. */
    boolean hasRoom() {
        return !insertFailed && byName.size() < maxPeers / 2 && !hasStuckPeer();
    }

    /** Tells whether some peer has never answered, and the provider says that only a new endpoint could reach it. */
    private boolean hasStuckPeer() {
        return byName.entrySet().stream()
                .anyMatch(known -> known.getValue().hasNeverAnswered()
                        && hooks.needsNewEndpointFor(known.getKey().array()));
    }

    /** Fails if the peer is new and the provider lacks the resources for it. */
    void checkRoomFor(byte[] peerName) throws IOException {
        if (!byName.containsKey(ByteBuffer.wrap(peerName))) {
            hooks.checkRoomForNewPeer();
        }
    }

    /** Returns the peer of that name, and inserts it in the address vector if it is new. */
    RdmPeer peer(byte[] peerName) throws IOException {
        RdmPeer peer = byName.get(ByteBuffer.wrap(peerName));
        if (peer != null) {
            return peer;
        }
        if (peerName.length != name.length) {
            throw new ProtocolException("the peer's endpoint has a name of another kind than this one's");
        }
        if (insertFailed || byName.size() == maxPeers) {
            throw new SocketException("too many new peers at once for one endpoint; connect again");
        }
        hooks.beforeInsert(peerName);
        // If either of the next two calls throws, the flag stays set and no more peers are inserted, because the
        // provider may have kept half an entry.
        insertFailed = true;
        peer = new RdmPeer(addresses.insert(peerName));
        hooks.afterInsert(peerName);
        insertFailed = false;
        byName.put(ByteBuffer.wrap(peerName), peer);
        byAddress.put(peer.address, peer);
        return peer;
    }

    @Nullable
    RdmPeer peerAt(long address) {
        return byAddress.get(address);
    }

    /** Logs the errors that belong to no operation, such as the provider's own handshake with a host that has died. */
    void logErrors() throws FabricException {
        while (events.read(
                (id, error, data) -> LOGGER.log(Level.WARNING, "The provider reports: " + error.getMessage()))) {
            // The loop's condition does the reading and the logging.
        }
    }

    /**
     * Closes the endpoint, though the hooks may defer freeing its objects. The provider touches no buffer after this.
     */
    void close() {
        RdmPeer self = byName.remove(ByteBuffer.wrap(name));
        if (self != null) {
            hooks.beforeCloseWithSelf(endpoint, queue, self.address);
        }
        hooks.close(objects::close);
    }
}
