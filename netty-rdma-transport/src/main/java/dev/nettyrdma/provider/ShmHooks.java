package dev.nettyrdma.provider;

import static java.util.Objects.requireNonNull;

import dev.nettyrdma.fabric.FabricException;
import dev.nettyrdma.fabric.Info;
import dev.nettyrdma.fabric.Library;
import dev.nettyrdma.fabric.ShmFile;
import dev.nettyrdma.fabric.TaggedEndpoint;
import dev.nettyrdma.fabric.TaggedQueue;
import dev.nettyrdma.loop.HelperThreads;
import java.io.IOException;
import java.net.SocketException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Looks after the files that one {@code shm} endpoint uses, its own and its peers', and works around the provider's
 * faults. A peer can die at any moment and leave a file or a taken lock behind, which libfabric does not clean up.
 */
final class ShmHooks implements RdmHooks {
    private static final Executor LATER =
            CompletableFuture.delayedExecutor(200, TimeUnit.MILLISECONDS, HelperThreads.EXECUTOR);

    /** This process's endpoints by name. Its lock also guards {@link #exiting}, and each endpoint's holders. */
    private static final Map<String, ShmHooks> OWN = new HashMap<>();

    private static boolean exiting;

    private final String name;

    /** The peers in this process. Such a peer's memory is used through its owner's mapping, which must stay open. */
    private final List<ShmHooks> held = new ArrayList<>();

    /** The files of the peers in other processes, which a helper thread checks for signs of death. */
    private final List<ShmFile> watched = new CopyOnWriteArrayList<>();

    /** The endpoint's own file, once libfabric has made it. */
    private @Nullable ShmFile file;

    private @Nullable Runnable closeObjects;

    /** Counts the owner, each peer in this process, and the watcher. The last to let go closes the endpoint. */
    private int holders = 1;

    private boolean watching;
    private volatile boolean closed;

    ShmHooks(String name) {
        this.name = name;
    }

    /** Has the files of the endpoints that are still open deleted when the JVM exits. */
    static void deleteFilesAtExit() {
        try {
            Runtime.getRuntime().addShutdownHook(new Thread(ShmHooks::deleteOwnFiles, "rdma-shm-cleanup"));
        } catch (IllegalStateException e) {
            deleteOwnFiles(); // The JVM is exiting already.
        }
    }

    private static void deleteOwnFiles() {
        synchronized (OWN) {
            exiting = true;
            OWN.values().forEach(own -> requireNonNull(own.file).delete());
        }
    }

    /** An injected message is in the peer's memory when the call returns, so it cannot fail later. */
    @Override
    public int injectSize(Info info) {
        return info.injectSize();
    }

    /** Locks the file that libfabric has just made, which shows other processes that its owner lives. */
    @Override
    public void afterStart(Info info, TaggedEndpoint endpoint, TaggedQueue queue) throws IOException {
        if (Library.isVersion1()) {
            primeReceives(endpoint, queue, info.receiveDepth());
        }
        synchronized (OWN) {
            if (exiting) {
                throw new IOException("the JVM is exiting");
            }
            file = ShmFile.open(ShmDirectory.pathOf(name));
            file.own();
            OWN.put(name, this);
        }
    }

    /**
     * Posts and cancels a receive in every entry of the receive queue. shm 1.17 matches a message that came before its
     * receive by whatever mask its entry last held. A new entry's mask matches nothing, and the message would be lost.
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

    /** shm opens a new peer's file, and does not report it well if it has no descriptor for that. */
    @Override
    public void checkRoomForNewPeer() throws SocketException {
        OpenFiles.requireSpare();
    }

    /** Keeps a peer in this process open, or starts to watch one in another process. */
    @Override
    public void beforeInsert(byte[] peerName) throws IOException {
        Path path = ShmDirectory.pathOf(peerName);
        synchronized (OWN) {
            ShmHooks local = OWN.get(path.getFileName().toString());
            if (local != null) {
                local.holders++;
                held.add(local);
                return;
            }
            watched.add(ShmFile.open(path));
            if (!watching) {
                watching = true;
                holders++;
                LATER.execute(this::watch);
            }
        }
    }

    /** shm 1.17 reports success even if the peer has just gone. */
    @Override
    public void afterInsert(byte[] peerName) throws SocketException {
        if (!ShmDirectory.exists(peerName)) {
            throw new SocketException("Connection reset: the peer's endpoint has closed");
        }
    }

    /** shm introduces an endpoint to a peer only once, and 2.6 drops that if it has no descriptor at that moment. */
    @Override
    public boolean needsNewEndpointFor(byte[] silentPeerName) {
        return ShmDirectory.exists(silentPeerName);
    }

    /** Tidies up after peers that have died. A helper thread does this, since the loop may be spinning on their lock. */
    private void watch() {
        for (ShmFile peer : List.copyOf(watched)) {
            if (peer.isOwnerless()) {
                peer.delete();
                peer.freeAbandonedLock();
                requireNonNull(file).freeAbandonedLock();
            } else if (!closed) {
                continue;
            }
            watched.remove(peer);
            peer.close();
        }
        synchronized (OWN) {
            watching = !watched.isEmpty();
            if (watching) {
                LATER.execute(this::watch);
            } else {
                letGo();
            }
        }
    }

    /** Deletes the file at once, so that no new peer comes, and closes the endpoint when its last holder lets go. */
    @Override
    public void close(Runnable closeObjects) {
        if (file == null) {
            closeObjects.run(); // The set-up has failed, so nobody else knows of this endpoint.
            return;
        }
        closed = true;
        file.delete();
        synchronized (OWN) {
            this.closeObjects = closeObjects;
            held.forEach(ShmHooks::letGo);
            letGo();
        }
    }

    private void letGo() {
        if (--holders == 0) {
            OWN.remove(name);
            requireNonNull(closeObjects).run();
            requireNonNull(file).close();
        }
    }
}
