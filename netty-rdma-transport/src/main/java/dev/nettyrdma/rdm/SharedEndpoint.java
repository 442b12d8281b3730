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
 * One loop's reliable-datagram endpoint: it leads each message to its connection's link, and sleeps without a descriptor.
 * Peers ring it awake as {@link RdmPeer} describes. What no peer can announce, such as room in a full queue, it looks
 * for at growing intervals.
 */
final class SharedEndpoint extends Poller implements LoopResource, TaggedQueue.Handler {
    /** Marks a context as a send's. Below it are the link's place and the send's place in the link's ring. */
    private static final long SEND = 1L << Integer.SIZE;

    private static final int RING_BITS = 8;
    private static final long FIRST_RECHECK_NANOS = TimeUnit.MICROSECONDS.toNanos(50);
    private static final long FIRST_IDLE_RECHECK_NANOS = TimeUnit.MILLISECONDS.toNanos(1);
    private static final long LONGEST_BUSY_RECHECK_NANOS = TimeUnit.MILLISECONDS.toNanos(5);
    private static final int IDLE_TRIMS = 2;
    private static final int FAILED_SELF_TESTS = 3;
    private static final int DRAIN_READS = 64;

    final RdmProvider provider;
    final EndpointResources resources;
    final Pool pool;
    final Gather gather = new Gather();

    private final RdmReceives receives;

    /** Those with sends to post, or with finished ones to report. */
    private final ArrayDeque<RdmLink> pending = new ArrayDeque<>();
    /** The peers that must be told before this sleeps. */
    private final List<RdmPeer> trusting = new ArrayList<>();

    /** A closed link stays while the provider has a buffer of its. */
    private final IndexTable<RdmLink> links = new IndexTable<>();

    private int openLinks;
    /** The sends of open links that are posted or wait to be. */
    private int unfinishedSends;

    private int useful;
    private long recheckNanos;
    private int idleTrims;
    /** 0 if the queue is known to work; 1 once a peer has left, and one more for each trim that finds it blocked. */
    private int selfTests;

    private boolean retired;

    private SharedEndpoint(Engine engine, RdmProvider provider, EndpointResources resources) {
        super(engine, null, engine.completionQueues());

        this.provider = provider;
        this.resources = resources;
        int slotSize = provider.geometry().smallSlotSize();
        // The odd size spreads the headers over the cache's sets.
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
        } catch (IOException e) {
            opened.dispose();
            throw e;
        }
    }

    static IOException outOfMemory() {
        return new SocketException("no registered memory is left for another connection: "
                + RegisteredMemory.get().pooled().explain());
    }

    boolean takesConnections() {
        boolean takes = !retired && selfTests < 2 && resources.hasRoom() && links.nextIndex() < Tags.MAX_LINKS;
        idleTrims = takes ? 0 : idleTrims;
        return takes;
    }

    /** Tests now what the next trim would: a peer that has died often comes back before that. */
    boolean provesUnblocked() {
        if (selfTests > 0) {
            testSelf();
        }
        return selfTests == 0 && !retired;
    }

    /** Returns the link's token. */
    long add(RdmLink link) {
        openLinks++;
        return Tags.newToken(links.add(link));
    }

    /** A link is unanswered if its control came up, and the peer's first message never did. */
    void onLinkClosed(@Nullable RdmPeer peer, boolean unanswered) {
        openLinks--;
        if (peer == null) {
            return;
        }
        if (provider.canBeBlockedByDeadPeer() && peer.links.isEmpty()) {
            selfTests = Math.max(1, selfTests);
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

    /** Has the next read call {@link RdmLink#advance}. */
    void attendTo(RdmLink link) {
        pending.add(link);
        activate();
    }

    /** The peer has sent or rung. */
    void onHeard(RdmPeer peer) {
        recheckNanos = 0;
        if (!peer.takesUsForAwake) {
            peer.takesUsForAwake = true;
            trusting.add(peer);
        }
    }

    /** Does not count the peers' news of their sleep, which is no reason to stay awake. */
    @Override
    protected int read() throws FabricException {
        useful = 0;
        for (int left = pending.size(); left > 0; left--) {
            useful += pending.remove().advance();
        }
        receives.replenish();
        while (resources.queue.read(this) == CompletionQueue.BATCH && useful == 0) {
            receives.replenish();
        }
        return useful;
    }

    /** Reads all that had arrived. */
    @Override
    public void drainQueues() {
        drain(DRAIN_READS);
    }

    @Override
    public void activateQueues() {
        activate();
    }

    @Override
    public void onCompletion(long context, long length, long tag, long source) {
        if ((context & SEND) != 0) {
            useful++;
            senderOf(context).onSendFinished((int) context & ((1 << RING_BITS) - 1));
            return;
        }
        ChunkBuffer buffer = receives.take(context);
        RdmLink link = tag < 0 ? links.get(Tags.place(tag)) : null;
        RdmPeer owner = link == null ? null : link.ownerOf(tag, source);
        RdmPeer peer = owner != null ? owner : resources.peerAt(source);
        if (peer != null && tag < 0) {
            useful++;
            peer.received++;
            selfTests = Math.min(selfTests, 1); // A queue that delivers is busy at worst.
            onHeard(peer);
        }
        if (link != null && owner != null) {
            link.onMessage((int) tag, buffer.setIndex(0, (int) length));
            return;
        }
        buffer.release();
        if (peer != null && Tags.isAsleep(tag)) {
            peer.onAsleep((int) tag);
        } else if (tag == Tags.SELF_TEST) {
            selfTests = 0;
        }
    }

    private RdmLink senderOf(long context) {
        return requireNonNull(links.get((int) context >>> RING_BITS));
    }

    /** A message that a receive fails on leaves a gap in its connection's numbers, which its liveness timeout ends. */
    @Override
    public void onError(long context, FabricException error) {
        useful++;
        if ((context & SEND) != 0) {
            RdmLink link = senderOf(context);
            link.breakWith(Diagnosis.ofBreak(error));
            link.onSendFinished((int) context & ((1 << RING_BITS) - 1));
        } else if (context != 0) {
            receives.take(context).release();
        }
    }

    @Override
    protected boolean tryArm() throws FabricException {
        trusting.removeIf(this::tellOfSleep);
        VarHandle.fullFence(); // Either a peer sees that news, or this read sees the peer's message.
        if (read() > 0) {
            return false;
        }
        if (unfinishedSends > 0 || !trusting.isEmpty() || !receives.replenish()) {
            recheckNanos = Math.clamp(2 * recheckNanos, FIRST_RECHECK_NANOS, LONGEST_BUSY_RECHECK_NANOS);
        } else {
            // Over a network, the news and a message can cross.
            recheckNanos = Math.clamp(4 * recheckNanos, FIRST_IDLE_RECHECK_NANOS, Engine.SWEEP_NANOS);
        }
        if (recheckNanos < Engine.SWEEP_NANOS) {
            recheckWithin(recheckNanos);
        }
        return true;
    }

    /** Returns false if that must be tried again. */
    private boolean tellOfSleep(RdmPeer peer) {
        try {
            peer.takesUsForAwake =
                    !peer.links.isEmpty() && !resources.endpoint.inject(0, 0, peer.address, Tags.asleep(peer.received));
        } catch (FabricException e) {
            peer.takesUsForAwake = false;
            forEachLink(link -> {
                if (peer.links.contains(link)) {
                    link.breakWith(Diagnosis.ofBreak(e));
                }
            });
        }
        return !peer.takesUsForAwake;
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

    /** Gives back what is idle. Returns true if that was everything, and the endpoint is closed. */
    @Override
    public boolean trim() {
        idleTrims = openLinks == 0 ? idleTrims + 1 : 0;
        if (idleTrims >= IDLE_TRIMS) {
            dispose();
            return true;
        }
        if (selfTests > 0 && !retired) {
            testSelf();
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

    /** A peer that is killed in the middle of a send can leave an entry in shm's queue that nothing gets past. */
    private void testSelf() {
        try {
            long self = resources.peer(resources.name).address;
            for (int tries = 0; tries < 2 && !resources.endpoint.inject(0, 0, self, Tags.SELF_TEST); tries++) {
                drainQueues(); // The first message to a peer only introduces the sender.
            }
            drainQueues();
        } catch (IOException e) {
            selfTests = 0;
        }
    }

    private void countFailedSelfTest() {
        if (selfTests > 0 && selfTests++ == FAILED_SELF_TESTS) {
            onFailure(
                    new SocketException(
                            "Connection reset: another peer died while writing to this event loop's shm queue, and blocked it; connect again"));
        }
    }

    /** Every link must be closed. */
    @Override
    public void dispose() {
        stop();
        resources.close();
        receives.close();
        forEachLink(RdmLink::releaseSends);
        pool.disown();
    }
}
