package dev.nettyrdma.provider;

import static java.util.Objects.requireNonNull;

import dev.nettyrdma.fabric.FabricException;
import dev.nettyrdma.fabric.Info;
import dev.nettyrdma.fabric.Library;
import dev.nettyrdma.fabric.ProcessWide;
import dev.nettyrdma.fabric.ShmFile;
import dev.nettyrdma.fabric.ShmLock;
import dev.nettyrdma.fabric.TaggedEndpoint;
import dev.nettyrdma.fabric.TaggedQueue;
import java.io.IOException;
import java.net.SocketException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Manages the files that one {@code shm} endpoint uses, its own and its peers', and works around the provider's faults.
 * A peer can die at any moment and leave a file or a held lock behind, which libfabric does not clean up.
 *
 * <p>The hooks run on the endpoint's loop, and the periodic check for dead peers on a helper thread. The endpoint is
 * reference counted, so its final close can happen on that thread or on a peer's loop.
 */
final class ShmHooks implements RdmHooks {
    /**
     * The endpoints of all this process's copies of the library, by name. Each entry takes a reference to its endpoint, and
     * returns what releases that. The map's lock also guards the reference counts.
     */
    private static final Map<String, Supplier<Runnable>> LOCAL_ENDPOINTS =
            ProcessWide.get("shm.endpoints", HashMap::new);

    private final String name;

    /**
     * What releases the reference that this endpoint holds to each peer in this process. libfabric reaches such a peer's
     * memory through the peer's own mapping, which must therefore stay open.
     */
    private final List<Runnable> localPeers = new ArrayList<>();

    /** The files of the peers in other processes, which {@link #checkPeers} examines to find those that have died. */
    private final List<ShmFile> remotePeerFiles = new CopyOnWriteArrayList<>();

    /** The endpoint's own file, once libfabric has made it. */
    private @Nullable ShmFile file;

    private @Nullable Runnable closeObjects;

    /**
     * Counts the owner, each peer in this process, and a scheduled check. The last to release it closes the endpoint.
     */
    private int references = 1;

    private boolean checkScheduled;
    private volatile boolean closed;

    /** Whether a peer has gone and may have left this endpoint's lock taken. Only {@link #checkPeers} uses it. */
    private boolean lockInDoubt;

    ShmHooks(String name) {
        this.name = name;
    }

    /** An injected message is in the peer's memory when the call returns, so it cannot fail later. */
    @Override
    public int injectSize(Info info) {
        return info.injectSize();
    }

    /** Locks the file that libfabric has just made, which shows other processes that its owner is alive. */
    @Override
    public void afterStart(Info info, TaggedEndpoint endpoint, TaggedQueue queue) throws IOException {
        if (Library.isVersion1()) {
            primeReceives(endpoint, queue, info.receiveDepth());
        }
        synchronized (LOCAL_ENDPOINTS) {
            file = ShmFile.open(ShmDirectory.pathOf(name));
            file.own();
            ShmUpkeep.add(name, file);
            LOCAL_ENDPOINTS.put(name, this::retain);
        }
    }

    /**
     * Posts and cancels a receive in every entry of the receive queue. shm 1.17 matches a message that arrived before
     * its receive against whatever tag mask its entry last held. An unused entry's mask matches nothing, so the message
     * would be lost.
     */
    private static void primeReceives(TaggedEndpoint endpoint, TaggedQueue queue, int entries) throws FabricException {
        for (int i = 0; i < entries; i++) {
            endpoint.receive(0, 0, 0);
        }
        for (int i = 0; i < entries; i++) {
            endpoint.cancel(0);
            queue.discard();
        }
    }

    /**
     * Requires spare descriptors, because shm opens each new peer's file and does not report a failure to do so well.
     */
    @Override
    public void checkRoomForNewPeer() throws SocketException {
        OpenFiles.requireSpare();
    }

    /** Keeps a peer in this process open, or starts to check periodically that one in another process is alive. */
    @Override
    public void beforeInsert(byte[] peerName) throws IOException {
        Path path = ShmDirectory.pathOf(peerName);
        synchronized (LOCAL_ENDPOINTS) {
            Supplier<Runnable> local = LOCAL_ENDPOINTS.get(path.getFileName().toString());
            if (local != null) {
                localPeers.add(local.get());
                return;
            }
            remotePeerFiles.add(ShmFile.open(path));
            if (!checkScheduled) {
                checkScheduled = true;
                references++;
                ShmUpkeep.DELAYED_HELPER.execute(this::checkPeers);
            }
        }
    }

    /** Checks that the peer's file still exists, because shm 1.17 reports success even if the peer has just gone. */
    @Override
    public void afterInsert(byte[] peerName) throws SocketException {
        if (!ShmDirectory.exists(peerName)) {
            throw new SocketException("Connection reset: the peer's endpoint has closed");
        }
    }

    /**
     * Returns true if the silent peer still exists. shm sends each peer its connection request only once, and on 2.6 a
     * peer that has no free descriptor at that moment drops it, after which this endpoint can never reach that peer.
     */
    @Override
    public boolean needsNewEndpointFor(byte[] silentPeerName) {
        return ShmDirectory.exists(silentPeerName);
    }

    /**
     * Cleans up after peers that have died, and schedules itself again while any are left to check. A helper thread
     * runs this, because the loop may be stuck spinning on a lock that a dead peer held.
     */
    private void checkPeers() {
        for (ShmFile peer : List.copyOf(remotePeerFiles)) {
            if (peer.isOwnerless()) {
                peer.delete();
                // Nobody reads that queue any more, so it does no harm to take its lock from a living process.
                ShmLock.freeIfAbandoned(peer, List.of());
                lockInDoubt = true;
            } else if (!closed) {
                continue;
            }
            remotePeerFiles.remove(peer);
            peer.close();
        }
        if (lockInDoubt) {
            lockInDoubt = !ShmLock.freeIfAbandoned(requireNonNull(file), List.copyOf(remotePeerFiles));
        }
        synchronized (LOCAL_ENDPOINTS) {
            checkScheduled = !remotePeerFiles.isEmpty();
            if (checkScheduled) {
                ShmUpkeep.DELAYED_HELPER.execute(this::checkPeers);
            } else {
                release();
            }
        }
    }

    /** Deletes the file at once, so that no new peer can connect. The endpoint closes with its last reference. */
    @Override
    public void close(Runnable closeObjects) {
        if (file == null) {
            closeObjects.run(); // The set-up has failed, so nobody else knows of this endpoint.
            return;
        }
        closed = true;
        file.delete();
        synchronized (LOCAL_ENDPOINTS) {
            this.closeObjects = closeObjects;
            localPeers.forEach(Runnable::run);
            release();
        }
    }

    private Runnable retain() {
        references++;
        return this::release;
    }

    private void release() {
        if (--references == 0) {
            LOCAL_ENDPOINTS.remove(name);
            ShmUpkeep.remove(name);
            requireNonNull(closeObjects).run();
            requireNonNull(file).close();
        }
    }
}
