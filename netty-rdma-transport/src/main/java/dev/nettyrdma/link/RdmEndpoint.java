package dev.nettyrdma.link;

import static java.util.Objects.requireNonNull;

import dev.nettyrdma.fabric.CompletionQueue;
import dev.nettyrdma.fabric.FabricException;
import dev.nettyrdma.fabric.Gather;
import dev.nettyrdma.fabric.TaggedQueue;
import dev.nettyrdma.memory.ChunkBuffer;
import dev.nettyrdma.memory.Pool;
import dev.nettyrdma.memory.RegisteredMemory;
import java.io.IOException;
import java.lang.invoke.VarHandle;
import java.net.SocketException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One loop's reliable-datagram endpoint: it leads each message to its connection's link, and sleeps without a descriptor.
 * Peers ring it awake as {@link RdmPeer} describes. What no peer can announce, such as room in a full queue, it looks
 * for after naps of growing length.
 */
final class RdmEndpoint extends Poller implements TaggedQueue.Handler {
    /** Marks a context as a send's. Below it are the link's place and the send's place in the link's ring. */
    private static final long SEND = 1L << Integer.SIZE;

    private static final int RING_BITS = 8;
    private static final long FIRST_NAP_NANOS = TimeUnit.MICROSECONDS.toNanos(50);
    private static final long FIRST_IDLE_NAP_NANOS = TimeUnit.MILLISECONDS.toNanos(1);
    private static final long LONGEST_BUSY_NAP_NANOS = TimeUnit.MILLISECONDS.toNanos(5);
    private static final int IDLE_TRIMS = 2;
    private static final int FAILED_SELF_TESTS = 3;
    private static final int DRAIN_READS = 64;

    final Provider provider;
    final RdmPort port;
    final Pool pool;
    final Gather gather = new Gather();

    private final Engine engine;
    private final RdmReceives receives;
    private final BitSet taken = new BitSet();
    /** Those with sends to post, or with finished ones to report. */
    private final ArrayDeque<RdmLink> pending = new ArrayDeque<>();
    /** The peers that must be told before this sleeps. */
    private final List<RdmPeer> trusting = new ArrayList<>();

    /** A closed link stays while the provider has a buffer of its. */
    private @Nullable RdmLink[] links = new RdmLink[4];

    private int openLinks;
    /** The sends of open links that are posted or wait to be. */
    private int unfinishedSends;

    private int useful;
    private long napNanos;
    private int idleTrims;
    /** 0 if the queue is known to work; 1 once a peer has left, and one more for each trim that finds it blocked. */
    private int selfTests;

    private boolean retired;

    private RdmEndpoint(Engine engine, Provider provider, RdmPort port) {
        super(engine, null, engine.activeCompletionQueues);
        this.engine = engine;
        this.provider = provider;
        this.port = port;
        int slotSize = provider.geometry().smallSlotSize();
        // The odd size spreads the headers over the cache's sets.
        pool = RegisteredMemory.get().newDevicePool(new int[] {slotSize + 64}, engine.executor(), (slab, claim) -> 0);
        receives = new RdmReceives(port.endpoint, pool, slotSize);
    }

    static RdmEndpoint open(Engine engine, Provider provider) throws IOException {
        RdmEndpoint opened = new RdmEndpoint(engine, provider, RdmPort.open(provider));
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
        boolean takes = !retired && selfTests < 2 && port.hasRoom() && taken.nextClearBit(0) < Tags.MAX_LINKS;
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
        int place = taken.nextClearBit(0);
        taken.set(place);
        if (place == links.length) {
            links = Arrays.copyOf(links, 2 * place);
        }
        links[place] = link;
        openLinks++;
        return Tags.newToken(place);
    }

    /** A link is unanswered if its control came up, and the peer's first message never did. */
    void onLinkClosed(@Nullable RdmPeer peer, boolean unanswered) {
        openLinks--;
        if (provider == Provider.SHM && peer != null && peer.links.isEmpty()) {
            selfTests = Math.max(1, selfTests);
        }
        retired |= port.rxm != null && peer != null && port.rxm.suspectsDrought(peer, unanswered);
    }

    /** Forgets a closed link that has no send under way. */
    void remove(long token) {
        links[Tags.place(token)] = null;
        taken.clear(Tags.place(token));
    }

    static long contextOf(long token, int ringPlace) {
        return SEND | (long) Tags.place(token) << RING_BITS | ringPlace;
    }

    void countSends(int change) {
        unfinishedSends += change;
        napNanos = 0;
    }

    /** Has the next read call {@link RdmLink#advance}. */
    void attendTo(RdmLink link) {
        pending.add(link);
        activate();
    }

    /** The peer has sent or rung. */
    void onHeard(RdmPeer peer) {
        napNanos = 0;
        if (!peer.takesUsForAwake) {
            peer.takesUsForAwake = true;
            trusting.add(peer);
        }
    }

    /** Does not count the peers' news of their sleep, which is no reason to stay awake. */
    @Override
    int read() throws FabricException {
        useful = 0;
        for (int left = pending.size(); left > 0; left--) {
            useful += pending.remove().advance();
        }
        receives.replenish();
        while (port.queue.read(this) == CompletionQueue.BATCH && useful == 0) {
            receives.replenish();
        }
        return useful;
    }

    /** Reads all that had arrived. */
    void drainOnce() {
        drain(DRAIN_READS);
    }

    @Override
    public void onCompletion(long context, long length, long tag, long source) {
        if ((context & SEND) != 0) {
            useful++;
            senderOf(context).onSendFinished((int) context & ((1 << RING_BITS) - 1));
            return;
        }
        ChunkBuffer buffer = receives.take(context);
        RdmLink link = tag < 0 && Tags.place(tag) < links.length ? links[Tags.place(tag)] : null;
        RdmPeer owner = link == null ? null : link.ownerOf(tag, source);
        RdmPeer peer = owner != null ? owner : port.peerAt(source);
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
        return requireNonNull(links[(int) context >>> RING_BITS]);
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
    boolean mayRest() throws FabricException {
        trusting.removeIf(this::tellOfSleep);
        VarHandle.fullFence(); // Either a peer sees that news, or this read sees the peer's message.
        if (read() > 0) {
            return false;
        }
        if (unfinishedSends > 0 || !trusting.isEmpty() || !receives.replenish()) {
            napNanos = Math.clamp(2 * napNanos, FIRST_NAP_NANOS, LONGEST_BUSY_NAP_NANOS);
        } else {
            // Over a network, the news and a message can cross.
            napNanos = Math.clamp(4 * napNanos, FIRST_IDLE_NAP_NANOS, Engine.SWEEP_NANOS);
        }
        if (napNanos < Engine.SWEEP_NANOS) {
            engine.rdmEndpoints().napFor(napNanos);
        }
        return true;
    }

    /** Returns false if that must be tried again. */
    private boolean tellOfSleep(RdmPeer peer) {
        try {
            peer.takesUsForAwake =
                    !peer.links.isEmpty() && !port.endpoint.inject(0, 0, peer.address, Tags.asleep(peer.received));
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
    void onFailure(IOException error) {
        retired = true;
        IOException cause = error instanceof FabricException ? Diagnosis.ofQueueFailure(error) : error;
        forEachLink(link -> link.breakWith(cause));
    }

    private void forEachLink(Consumer<RdmLink> action) {
        Arrays.stream(links).filter(Objects::nonNull).forEach(action);
    }

    /** Gives back what is idle. Returns true if that was everything, and the endpoint is closed. */
    boolean trim() {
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
            port.logErrors();
        } catch (FabricException e) {
            onFailure(e);
        }
        pool.trim();
        return false;
    }

    /** A peer that is killed in the middle of a send can leave an entry in shm's queue that nothing gets past. */
    private void testSelf() {
        try {
            long self = port.peer(port.name).address;
            for (int tries = 0; tries < 2 && !port.endpoint.inject(0, 0, self, Tags.SELF_TEST); tries++) {
                drainOnce(); // The first message to a peer only introduces the sender.
            }
            drainOnce();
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
    void dispose() {
        stop();
        port.close();
        receives.close();
        forEachLink(RdmLink::releaseSends);
        pool.disown();
    }
}
