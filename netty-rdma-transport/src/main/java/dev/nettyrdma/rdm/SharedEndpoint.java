package dev.nettyrdma.rdm;

import static java.util.Objects.requireNonNull;

import dev.nettyrdma.fabric.CompletionQueue;
import dev.nettyrdma.fabric.FabricException;
import dev.nettyrdma.fabric.Gather;
import dev.nettyrdma.fabric.TaggedQueue;
import dev.nettyrdma.loop.Engine;
import dev.nettyrdma.loop.LoopResource;
import dev.nettyrdma.loop.Poller;
import dev.nettyrdma.memory.ChunkBuffer;
import dev.nettyrdma.memory.Pool;
import dev.nettyrdma.memory.RegisteredMemory;
import dev.nettyrdma.msg.IndexTable;
import dev.nettyrdma.provider.Diagnosis;
import dev.nettyrdma.provider.RdmProvider;
import java.io.IOException;
import java.lang.invoke.VarHandle;
import java.net.SocketException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The reliable-datagram endpoint that one loop's connections on a provider share. It reads the completion queue and
 * routes each message to its link. Only the loop's thread uses it.
 *
 * <p>The queue has no descriptor to sleep on, so peers wake the loop with the doorbell that {@link RdmPeer} describes.
 * For what no peer can announce, such as room in a full queue, the endpoint is rechecked at growing intervals.
 */
final class SharedEndpoint extends Poller implements LoopResource, TaggedQueue.Handler {
    /** The bit that marks a send's context. Below it are the link's index and the send's place in the link's ring. */
    private static final long SEND = 1L << Integer.SIZE;

    private static final int RING_BITS = 8;
    private static final long FIRST_RECHECK_NANOS = TimeUnit.MICROSECONDS.toNanos(50);
    private static final long FIRST_IDLE_RECHECK_NANOS = TimeUnit.MILLISECONDS.toNanos(1);
    private static final long LONGEST_BUSY_RECHECK_NANOS = TimeUnit.MILLISECONDS.toNanos(5);
    private static final int IDLE_TRIMS_BEFORE_CLOSE = 2;
    private static final int MAX_FAILED_SELF_TESTS = 3;
    private static final int MAX_DRAIN_READS = 64;

    final RdmProvider provider;
    final EndpointResources resources;
    final Pool pool;
    final Gather gather = new Gather();

    private final RdmReceives receives;

    /** The links that have sends to post, or finished sends to report. */
    private final ArrayDeque<RdmLink> linksToProgress = new ArrayDeque<>();

    /** The peers that believe this loop to be awake, and so need a sleep notice before it sleeps. */
    private final List<RdmPeer> peersToNotify = new ArrayList<>();

    /** The links, by the index in their token. A closed link stays until its sends in flight have completed. */
    private final IndexTable<RdmLink> links = new IndexTable<>();

    private int openLinks;

    /** The sends of open links that are in flight or waiting to be posted. */
    private int unfinishedSends;

    /** The work that the current {@link #read} has done. */
    private int workDone;

    /** The last recheck interval. Activity resets it to 0, so that the intervals start short again. */
    private long recheckNanos;

    private int idleTrims;

    /**
     * How strongly the queue is suspected of being blocked by a dead peer. It is 0 if the queue is known to work, 1
     * once a peer has left, and one more for each self-test that fails in {@link #trim}, which runs once a second. From 2
     * on, the endpoint takes no new connections.
     */
    private int blockSuspicion;

    /** Set once the endpoint has failed or may have lost its receive buffers. It then takes no new connections. */
    private boolean retired;

    private SharedEndpoint(Engine engine, RdmProvider provider, EndpointResources resources) {
        super(engine, null, engine.completionQueues());

        this.provider = provider;
        this.resources = resources;
        int slotSize = provider.geometry().smallSlotSize();
        // The extra cache line keeps the frames' headers from all mapping to the same cache sets.
        pool = RegisteredMemory.get().newDevicePool(new int[] {slotSize + 64}, engine.executor(), (slab, claim) -> 0);
        receives = new RdmReceives(resources.endpoint, pool, slotSize);
    }

    static SharedEndpoint open(Engine engine, RdmProvider provider) throws IOException {
        SharedEndpoint opened = new SharedEndpoint(engine, provider, EndpointResources.open(provider));
        try {
            if (!opened.receives.replenish()) {
                throw outOfMemory();
            }
            opened.start();
            return opened;
        } catch (IOException | RuntimeException e) {
            opened.dispose();
            throw e;
        }
    }

    static IOException outOfMemory() {
        return new SocketException("no registered memory is left for another connection: "
                + RegisteredMemory.get().pooled().explain());
    }

    /** Tells whether a new connection may use this endpoint. If so, this also postpones closing it for being idle. */
    boolean takesConnections() {
        boolean takes = !retired && blockSuspicion < 2 && resources.hasRoom() && links.nextIndex() < Tags.MAX_LINKS;
        idleTrims = takes ? 0 : idleTrims;
        return takes;
    }

    /**
     * Tells whether the queue is known to work, and runs a self-test now if that is in doubt. The next trim would run
     * one too, but a peer that has died often reconnects before then.
     */
    boolean passesSelfTest() {
        if (blockSuspicion > 0) {
            runSelfTest();
        }
        return blockSuspicion == 0 && !retired;
    }

    /** Adds a link, and returns its token. */
    long add(RdmLink link) {
        openLinks++;
        return Tags.newToken(links.add(link));
    }

    /**
     * Records a link's close, and whether it casts doubt on the endpoint's health.
     *
     * @param peer the link's peer, or null if the handshake did not get that far
     * @param unanswered whether the control connection came up, but the peer's opening message never arrived
     */
    void onLinkClosed(@Nullable RdmPeer peer, boolean unanswered) {
        openLinks--;
        if (peer == null) {
            return;
        }
        if (provider.canBeBlockedByDeadPeer() && peer.links.isEmpty()) {
            blockSuspicion = Math.max(1, blockSuspicion);
        }
        retired |= resources.hooks.mayHaveLostReceiveBuffers(peer.received > 0 && peer.links.isEmpty(), unanswered);
    }

    /** Forgets a closed link that has no send under way. */
    void remove(long token) {
        links.remove(Tags.place(token));
    }

    static long contextOf(long token, int ringPlace) {
        return SEND | (long) Tags.place(token) << RING_BITS | ringPlace;
    }

    void countSends(int change) {
        unfinishedSends += change;
        recheckNanos = 0;
    }

    /** Has the next read call {@link RdmLink#progress}. */
    void scheduleProgress(RdmLink link) {
        linksToProgress.add(link);
        activate();
    }

    /** Records that a peer has sent a message or rung, after which it believes this loop to be awake. */
    void onPeerActive(RdmPeer peer) {
        recheckNanos = 0;
        if (!peer.believesUsAwake) {
            peer.believesUsAwake = true;
            peersToNotify.add(peer);
        }
    }

    /**
     * Makes progress on sends, reads completions, and returns the amount of work done. Peers' sleep notices do not
     * count as work, because they are no reason to stay awake.
     */
    @Override
    protected int read() throws FabricException {
        workDone = 0;
        for (int left = linksToProgress.size(); left > 0; left--) {
            workDone += linksToProgress.remove().progress();
        }
        receives.replenish();
        while (resources.queue.read(this) == CompletionQueue.BATCH && workDone == 0) {
            receives.replenish();
        }
        return workDone;
    }

    /** Reads what has arrived. The number of reads is bounded, because peers may keep sending. */
    @Override
    public void drainQueues() {
        drain(MAX_DRAIN_READS);
    }

    @Override
    public void activateQueues() {
        activate();
    }

    @Override
    public void onCompletion(long context, long length, long tag, long source) {
        if ((context & SEND) != 0) {
            workDone++;
            senderOf(context).onSendFinished((int) context & ((1 << RING_BITS) - 1));
            return;
        }
        ChunkBuffer buffer = receives.take(context);
        // Only a connection's messages have the top bit of their tag set.
        RdmLink link = tag < 0 ? links.get(Tags.place(tag)) : null;
        RdmPeer owner = link == null ? null : link.peerIfOwns(tag, source);
        RdmPeer peer = owner != null ? owner : resources.peerAt(source);
        if (peer != null && tag < 0) {
            workDone++;
            peer.received++;
            blockSuspicion = Math.min(blockSuspicion, 1); // A queue that still delivers is busy at worst, not blocked.
            onPeerActive(peer);
        }
        if (link != null && owner != null) {
            try {
                link.onMessage((int) tag, buffer.setIndex(0, (int) length));
            } catch (RuntimeException | Error e) {
                breakAfterException(link, e);
            }
            return;
        }
        buffer.release();
        if (peer != null && Tags.isSleepNotice(tag)) {
            peer.onSleepNotice((int) tag);
        } else if (tag == Tags.SELF_TEST) {
            blockSuspicion = 0;
        }
    }

    /** Ends the link of a send whose completion it may have lost. A receive's context does not say which link it was. */
    @Override
    public void onHandlerFailed(long context, Throwable cause) {
        RdmLink link = (context & SEND) != 0 ? links.get((int) context >>> RING_BITS) : null;
        if (link != null) {
            breakAfterException(link, cause);
        } else {
            TaggedQueue.Handler.super.onHandlerFailed(context, cause);
        }
    }

    private static void breakAfterException(RdmLink link, Throwable cause) {
        link.breakWith(new SocketException("Connection reset: handling a completion failed with " + cause, cause));
    }

    private RdmLink senderOf(long context) {
        return requireNonNull(links.get((int) context >>> RING_BITS));
    }

    /**
     * Handles a failed operation. A failed send breaks its link. A failed receive cannot be traced to a link, but
     * leaves a gap in that link's sequence numbers, and its liveness timeout then ends it.
     */
    @Override
    public void onError(long context, FabricException error) {
        workDone++;
        if ((context & SEND) != 0) {
            RdmLink link = senderOf(context);
            link.breakWith(Diagnosis.ofConnectionLoss(error));
            link.onSendFinished((int) context & ((1 << RING_BITS) - 1));
        } else if (context != 0) {
            receives.take(context).release();
        }
    }

    /**
     * Prepares to sleep: sends the sleep notices, reads the queue once more, and schedules a recheck. Rechecks are
     * frequent while sends or notices are outstanding or no receive is posted. Otherwise their interval grows until the
     * sweep takes over.
     */
    @Override
    protected boolean tryArm() throws FabricException {
        peersToNotify.removeIf(this::sendSleepNotice);
        // The fence ensures that either the peer sees the notice, or the read below sees the peer's message.
        VarHandle.fullFence();
        if (read() > 0) {
            return false;
        }
        if (unfinishedSends > 0 || !peersToNotify.isEmpty() || !receives.replenish()) {
            recheckNanos = Math.clamp(2 * recheckNanos, FIRST_RECHECK_NANOS, LONGEST_BUSY_RECHECK_NANOS);
        } else {
            // Even an idle endpoint is rechecked, because over a network a notice and a message can cross.
            recheckNanos = Math.clamp(4 * recheckNanos, FIRST_IDLE_RECHECK_NANOS, Engine.SWEEP_NANOS);
        }
        if (recheckNanos < Engine.SWEEP_NANOS) {
            recheckWithin(recheckNanos);
        }
        return true;
    }

    /** Sends a peer a sleep notice. Returns false if the provider had no room, so that it must be tried again. */
    private boolean sendSleepNotice(RdmPeer peer) {
        try {
            peer.believesUsAwake = !peer.links.isEmpty()
                    && !resources.endpoint.inject(0, 0, peer.address, Tags.sleepNotice(peer.received));
        } catch (FabricException e) {
            peer.believesUsAwake = false;
            forEachLink(link -> {
                if (peer.links.contains(link)) {
                    link.breakWith(Diagnosis.ofConnectionLoss(e));
                }
            });
        }
        return !peer.believesUsAwake;
    }

    @Override
    protected void onFailure(IOException error) {
        retired = true;
        IOException cause = error instanceof FabricException ? Diagnosis.ofQueueFailure(error) : error;
        forEachLink(link -> link.breakWith(cause));
    }

    private void forEachLink(Consumer<RdmLink> action) {
        links.snapshot().forEach(action);
    }

    /** Frees what is idle, and runs a self-test if one is due. Returns true if the endpoint was idle and has closed. */
    @Override
    public boolean trim() {
        idleTrims = openLinks == 0 ? idleTrims + 1 : 0;
        if (idleTrims >= IDLE_TRIMS_BEFORE_CLOSE) {
            dispose();
            return true;
        }
        if (blockSuspicion > 0 && !retired) {
            runSelfTest();
            countFailedSelfTest();
        }
        try {
            resources.logErrors();
        } catch (FabricException e) {
            onFailure(e);
        }
        pool.trim();
        return false;
    }

    /**
     * Sends a message to this endpoint itself, whose arrival clears {@link #blockSuspicion}. A peer that is killed in
     * the middle of a send can leave an unfinished entry in shm's queue, which blocks all later ones. If the test
     * cannot be run at all, the queue is assumed to work.
     */
    private void runSelfTest() {
        try {
            long self = resources.peer(resources.name).address;
            for (int tries = 0; tries < 2 && !resources.endpoint.inject(0, 0, self, Tags.SELF_TEST); tries++) {
                // shm refuses the first send to a new peer until that peer has read its connection request.
                drainQueues();
            }
            drainQueues();
        } catch (IOException e) {
            blockSuspicion = 0;
        }
    }

    private void countFailedSelfTest() {
        if (blockSuspicion > 0 && blockSuspicion++ == MAX_FAILED_SELF_TESTS) {
            onFailure(
                    new SocketException(
                            "Connection reset: another peer died while writing to this event loop's shm queue, and blocked it; connect again"));
        }
    }

    /** Closes the endpoint and frees its buffers. Every link must already be closed. */
    @Override
    public void dispose() {
        stop();
        resources.close();
        receives.close();
        forEachLink(RdmLink::releaseSends);
        pool.disown();
    }
}
