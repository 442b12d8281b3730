package dev.nettyrdma.link;

import dev.nettyrdma.fabric.AddressVector;
import dev.nettyrdma.fabric.Domain;
import dev.nettyrdma.fabric.EventQueue;
import dev.nettyrdma.fabric.Fabric;
import dev.nettyrdma.fabric.FabricException;
import dev.nettyrdma.fabric.Info;
import dev.nettyrdma.fabric.Library;
import dev.nettyrdma.fabric.TaggedEndpoint;
import dev.nettyrdma.fabric.TaggedQueue;
import io.netty.util.collection.LongObjectHashMap;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.net.ProtocolException;
import java.net.SocketException;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The libfabric objects behind an {@link RdmEndpoint}, and the peers that they know. */
final class RdmPort {
    private static final System.Logger LOGGER = System.getLogger(RdmPort.class.getName());

    /** shm has room for 256. The rest is for connects that are under way when an endpoint fills up. */
    private static final int MAX_PEERS = Library.UNIVERSE_SIZE;

    private static final int QUEUE_SIZE = 4096;

    final TaggedEndpoint endpoint;
    final TaggedQueue queue;
    final byte[] name;
    final int injectSize;
    final @Nullable RxmGuard rxm;

    private final AddressVector addresses;
    private final EventQueue events;
    private final Rollback objects;
    private final @Nullable SharedMemory shared;
    /** A peer is never removed: shm 1.17 would give the next one its stale state. The endpoint is retired instead. */
    private final Map<ByteBuffer, RdmPeer> byName = new HashMap<>();

    private final LongObjectHashMap<RdmPeer> byAddress = new LongObjectHashMap<>();
    private boolean spoiled;

    static RdmPort open(Provider provider) throws IOException {
        try (Info info = Catalog.template(provider)) {
            return provider == Provider.SHM
                    ? OpenFiles.withSpare(() -> new RdmPort(info, SharedMemory.newName(), null))
                    : new RdmPort(info, null, provider == Provider.RXM ? new RxmGuard() : null);
        }
    }

    private RdmPort(Info info, @Nullable String file, @Nullable RxmGuard rxm) throws IOException {
        this.rxm = rxm;
        objects = new Rollback();
        try {
            if (file != null) {
                info.sourceName(file);
            }
            injectSize = file != null ? info.injectSize() : 0; // Over a network it can fail later, and nobody is told.
            Fabric fabric = objects.add(Fabric.open(info));
            events = objects.add(fabric.openEventQueue());
            Domain domain = objects.add(fabric.openDomain(info));
            queue = objects.add(domain.openTaggedQueue(QUEUE_SIZE));
            addresses = objects.add(domain.openAddressVector(MAX_PEERS));
            endpoint = objects.add(domain.openTaggedEndpoint(info));
            endpoint.reportTo(events);
            start();
            name = endpoint.name();
            if (file != null && Library.isVersion1()) {
                primeReceives(info.receiveDepth());
            }
            shared = file == null ? null : new SharedMemory(file, objects::close);
        } catch (IOException | RuntimeException e) {
            closeObjects();
            throw e;
        }
    }

    private void start() throws FabricException {
        try {
            endpoint.start(addresses, queue);
        } catch (FabricException e) {
            throw rxm != null && rxm.abandonsAfter(e) ? objects.commit(e) : e;
        }
    }

    /**
     * shm 1.17 matches a message that came before its receive by whatever mask the message's queue entry last held. In a new
     * entry that matches nothing, and the message would be lost. So each entry holds a receive once.
     */
    private void primeReceives(int entries) throws FabricException {
        for (int i = 0; i < entries; i++) {
            endpoint.receive(0, 0, 0);
        }
        for (int i = 0; i < entries; i++) {
            endpoint.cancel(0);
            queue.discard();
        }
    }

    boolean hasRoom() {
        return !spoiled && byName.size() < MAX_PEERS / 2 && !mayHaveLostAGreeting();
    }

    /**
     * shm greets a peer once, and 2.6 drops a greeting if it has no descriptor at that moment. While a peer lives that has
     * never answered, further connections need an endpoint that can greet anew.
     */
    private boolean mayHaveLostAGreeting() {
        return shared != null
                && byName.entrySet().stream()
                        .anyMatch(known -> known.getValue().hasNeverAnswered()
                                && SharedMemory.exists(known.getKey().array()));
    }

    /** shm opens a new peer's file, and does not report it well if it cannot. */
    void checkDescriptorsFor(byte[] peerName) throws SocketException {
        if (shared != null && !byName.containsKey(ByteBuffer.wrap(peerName))) {
            OpenFiles.requireSpare();
        }
    }

    /** Returns the peer of that name, entering it if it is new. */
    RdmPeer peer(byte[] peerName) throws IOException {
        RdmPeer peer = byName.get(ByteBuffer.wrap(peerName));
        if (peer != null) {
            return peer;
        }
        if (peerName.length != name.length) {
            throw new ProtocolException("the peer's endpoint has a name of another kind than this one's");
        }
        if (spoiled || byName.size() == MAX_PEERS) {
            throw new SocketException("too many new peers at once for one endpoint; connect again");
        }
        if (shared != null) {
            shared.attach(peerName);
        }
        // shm 1.17 keeps half an entry if this fails, and reports success if the peer has just gone.
        spoiled = true;
        peer = new RdmPeer(addresses.insert(peerName));
        if (shared != null && !SharedMemory.exists(peerName)) {
            throw new SocketException("Connection reset: the peer's endpoint has closed");
        }
        spoiled = false;
        byName.put(ByteBuffer.wrap(peerName), peer);
        byAddress.put(peer.address, peer);
        return peer;
    }

    @Nullable
    RdmPeer peerAt(long address) {
        return byAddress.get(address);
    }

    /** Logs the errors that belong to no operation, such as a greeting to a host that has died. */
    void logErrors() throws FabricException {
        while (events.read(
                (id, error, data) -> LOGGER.log(Level.WARNING, "The provider reports: " + error.getMessage()))) {
            // The condition reads.
        }
    }

    /** The provider touches no buffer after this. */
    void close() {
        if (shared != null) {
            shared.close();
            return;
        }
        RdmPeer self = byName.remove(ByteBuffer.wrap(name));
        if (rxm != null && self != null) {
            rxm.awaitOwnMessages(endpoint, queue, self.address);
        }
        closeObjects();
    }

    private void closeObjects() {
        objects.close();
        if (rxm != null) {
            rxm.release();
        }
    }
}
