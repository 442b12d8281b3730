package dev.nettyrdma.msg;

import dev.nettyrdma.fabric.Domain;
import dev.nettyrdma.fabric.EventQueue;
import dev.nettyrdma.fabric.Fabric;
import dev.nettyrdma.fabric.FabricException;
import dev.nettyrdma.fabric.Gather;
import dev.nettyrdma.fabric.Info;
import dev.nettyrdma.fabric.RemoteAccess;
import dev.nettyrdma.fabric.Rollback;
import dev.nettyrdma.loop.Engine;
import dev.nettyrdma.loop.LoopResource;
import dev.nettyrdma.loop.Poller;
import dev.nettyrdma.memory.Budget.Claim;
import dev.nettyrdma.memory.Pool;
import dev.nettyrdma.memory.RegisteredMemory;
import dev.nettyrdma.memory.Slab;
import dev.nettyrdma.memory.SpareBuffer;
import dev.nettyrdma.provider.Diagnosis;
import dev.nettyrdma.provider.MsgProvider;
import dev.nettyrdma.stream.Geometry;
import dev.nettyrdma.stream.Stream;
import io.netty.buffer.ByteBuf;
import java.io.IOException;
import java.net.SocketException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * Holds what one loop has open on one device: the libfabric domain, its queues, and the memory registered in it. The
 * loop's connections on that device share it. It is opened on first use, and closed about two seconds after its last
 * connection, or ten if it pins memory.
 *
 * <p>It belongs to the loop's thread. A helper thread may open an endpoint in it, between {@link #retain} and
 * {@link #release}.
 */
public final class LoopDomain implements LoopResource {
    // The pool's size classes, which hold the provider's small and large slots.
    public static final int SMALL = 0;
    public static final int LARGE = 1;

    private static final int EVENT_BATCH = 64;
    private static final int IDLE_TRIMS_BEFORE_CLOSE = 2;

    private static final long STALE_NANOS = TimeUnit.MILLISECONDS.toNanos(1);
    private static final long STALE_CREDITS_NANOS = TimeUnit.MICROSECONDS.toNanos(50);

    /**
     * Something that another package keeps in this domain and that cannot outlive it, such as a region's registration.
     */
    public interface Dependent {
        /** Gives back what is idle, as {@link LoopResource#trim} does. */
        void trim();

        /** Frees everything, because the domain is about to close. */
        void onDomainClosing();
    }

    final MsgProvider provider;
    final EventQueue events;
    final Poller eventPoller;
    final CompletionQueues completions;

    final LinkTable links = new LinkTable();
    final Pool pool;
    final Gather gather = new Gather();

    private final Engine engine;
    private final Domain domain;
    private final Registrations registrations;
    private final RemoteAccess remoteAccess = new RemoteAccess();
    private final Set<Dependent> dependents = new HashSet<>();
    private final boolean usesVirtualAddresses;
    private final int maxMessageSize;

    private final String name;
    private final Fabric fabric;
    private final List<MsgLink> unreportedBreaks = new ArrayList<>();

    /** Counts the loop and each {@link #retain}. Whoever releases the last reference closes the libfabric domain. */
    private final AtomicInteger references = new AtomicInteger(1);

    private int idleTrims;

    /** Set once the domain must take no new connections, because it is broken, has lost its device or is closed. */
    private boolean failed;

    private LoopDomain(
            Engine engine,
            MsgProvider provider,
            String name,
            Info info,
            Fabric fabric,
            Domain domain,
            EventQueue events) {
        this.engine = engine;
        this.provider = provider;
        this.name = name;
        this.fabric = fabric;
        this.domain = domain;
        this.events = events;
        usesVirtualAddresses = info.usesVirtualAddresses();
        maxMessageSize = info.maxMessageSize();
        registrations = new Registrations(domain, info.needsRegistration(), engine.counters());
        Geometry geometry = provider.geometry();
        int[] chunkSizes = {geometry.smallSlotSize(), geometry.largeSlotSize()};
        pool = RegisteredMemory.get().newDevicePool(chunkSizes, engine.executor(), this::register);
        completions = new CompletionQueues(engine, domain, registrations.pins(), links, this::fail);
        eventPoller = new EventPoller(engine, events);
    }

    /** Returns the loop's domain that can serve an endpoint of this description, and opens it if the loop has none. */
    public static LoopDomain findOrOpen(Engine engine, MsgProvider provider, Info info) throws IOException {
        engine.ensureStarted();
        String name = provider.domainName(info);
        for (LoopDomain domain : engine.resources(LoopDomain.class)) {
            if (!domain.failed && domain.provider == provider && domain.name.equals(name)) {
                domain.idleTrims = 0;
                return domain;
            }
        }
        LoopDomain domain = open(engine, provider, name, info);
        engine.addResource(domain);
        return domain;
    }

    private static LoopDomain open(Engine engine, MsgProvider provider, String name, Info info) throws IOException {
        try (Rollback rollback = new Rollback()) {
            Fabric fabric = rollback.add(Fabric.open(info));
            Domain domain = rollback.add(fabric.openDomain(info));
            EventQueue events = rollback.add(fabric.openEventQueue());
            LoopDomain opened = new LoopDomain(engine, provider, name, info, fabric, domain, events);
            opened.eventPoller.start();
            return rollback.commit(opened);
        }
    }

    /** Returns the name of the RDMA device, or null if the provider has none. Any thread may call this. */
    @Nullable
    String device() {
        return name.isEmpty() ? null : name;
    }

    public Engine engine() {
        return engine;
    }

    /** Returns libfabric's domain, in which endpoints are opened and regions are registered. */
    public Domain domain() {
        return domain;
    }

    /** Returns the pool of the {@link #SMALL} and {@link #LARGE} buffers, which are registered in this domain. */
    public Pool pool() {
        return pool;
    }

    /**
     * Returns the reusable description of a one-sided operation, to be filled in just before {@link RmaLink#postOneSided}.
     */
    public RemoteAccess remoteAccess() {
        return remoteAccess;
    }

    /** Tells whether the device needs its memory registered and pinned, which counts against the memlock limit. */
    public boolean pinsMemory() {
        return registrations.pins();
    }

    /** Tells whether a peer names a place in a region by its virtual address, and not by its offset. */
    public boolean usesVirtualAddresses() {
        return usesVirtualAddresses;
    }

    /** Returns the most bytes that one operation can move. */
    public int maxMessageSize() {
        return maxMessageSize;
    }

    public void add(Dependent dependent) {
        dependents.add(dependent);
    }

    public void remove(Dependent dependent) {
        dependents.remove(dependent);
    }

    /**
     * Fails unless there are the queue entries and buffers for another connection, by taking and returning them. A
     * server checks in advance because it can give a reason for a rejection only before it has opened the endpoint.
     */
    public void checkRoom() throws IOException {
        completions.reserve().release();
        List<ByteBuf> buffers = new ArrayList<>();
        try {
            while (buffers.size() < Stream.MIN_BUFFERS) {
                ByteBuf buffer = pool.takeBuffer(SMALL, Claim.ESSENTIAL);
                if (buffer == null) {
                    throw outOfMemory();
                }
                buffers.add(buffer);
            }
        } finally {
            buffers.forEach(ByteBuf::release);
        }
    }

    /** Returns the descriptor with which the device can reach a buffer, or {@link Pool.Registrar#REFUSED}. */
    public long register(ByteBuf buffer) {
        // Only our own slabs are registered. Other memory could be freed and remapped under its registration.
        Slab slab = RegisteredMemory.get().slabOf(buffer);
        return slab == null ? Pool.Registrar.REFUSED : register(slab, Claim.OPTIONAL);
    }

    /** Registers a slab, unless the claim can do without it and this turn has spent long enough on pinning. */
    private long register(Slab slab, Claim claim) {
        boolean postponed = claim != Claim.ESSENTIAL
                && registrations.wouldPin(slab)
                && !engine.pacer().tryPin(slab.length());
        return postponed ? Pool.Registrar.REFUSED : registrations.register(slab, claim);
    }

    /** Takes a small buffer for the caller's exclusive use, so that it can make progress however short memory is. */
    public SpareBuffer reserveSpare() throws IOException {
        SpareBuffer spare = SpareBuffer.reserve(pool);
        if (spare == null) {
            throw outOfMemory();
        }
        return spare;
    }

    public IOException outOfMemory() {
        return new SocketException(
                "no registered memory is left for another connection: " + registrations.explainShortage());
    }

    public boolean hasFailed() {
        return failed;
    }

    /** Breaks every link of the domain, because one of its queues has failed. New connections get a new domain. */
    private void fail(IOException error) {
        failed = true;
        links.all().forEach(link -> link.breakWith(Diagnosis.ofQueueFailure(error)));
    }

    /** Stops taking new connections, because the device was removed. If it comes back, it needs a new domain. */
    void retire() {
        failed = true;
    }

    @Override
    public void activateQueues() {
        eventPoller.activate();
        completions.activate();
    }

    /** Reads every queue until it is empty. On tcp, reading either kind can fill the other. */
    @Override
    public void drainQueues() {
        do {
            completions.drain();
        } while (eventPoller.drain() > 0);
    }

    /** Reads the queues now if the loop has not done so for a while, which is shorter if credits are needed. */
    void drainIfStale(boolean needsCredits) {
        engine.drainIfStale(this, needsCredits ? STALE_CREDITS_NANOS : STALE_NANOS);
    }

    /** Schedules the report of a broken link to its owner, for when no queue is being read. */
    void onBroken(MsgLink link) {
        if (unreportedBreaks.isEmpty()) {
            engine.afterPolling(this::reportBrokenLinks);
        }
        unreportedBreaks.add(link);
    }

    /**
     * Tells the owners of the broken links. The queues are drained first, because an error can arrive ahead of the last
     * frames and of the event that explains it.
     */
    private void reportBrokenLinks() {
        drainQueues();
        List<MsgLink> toReport = List.copyOf(unreportedBreaks);
        unreportedBreaks.clear();
        toReport.forEach(MsgLink::reportBreak);
    }

    /** Frees what is idle. Returns true if the whole domain was idle and has been closed. */
    @Override
    public boolean trim() {
        idleTrims = links.isEmpty() && references.get() == 1 ? idleTrims + 1 : 0;
        List.copyOf(dependents).forEach(Dependent::trim);
        pool.trim();
        if (registrations.trim() && idleTrims >= IDLE_TRIMS_BEFORE_CLOSE && !staysWarm()) {
            dispose();
            return true;
        }
        completions.trim();
        return false;
    }

    /** Tells whether an idle domain is to wait for another connection, which then finds its memory registered. */
    private boolean staysWarm() {
        return idleTrims <= RegisteredMemory.WARM_TRIMS
                && pinsMemory()
                && !failed
                && RegisteredMemory.get().mayKeepWarm()
                && domain.hasItsDevice();
    }

    /** Keeps the libfabric domain open until {@link #release}, even if the loop disposes of it meanwhile. */
    public void retain() {
        references.incrementAndGet();
    }

    /** Releases a reference, from any thread. The last release closes the libfabric domain. */
    public void release() {
        if (references.decrementAndGet() == 0) {
            domain.close();
            fabric.close();
        }
    }

    /** Frees everything. Every link must already be closed. Buffers that the application still holds stay valid. */
    @Override
    public void dispose() {
        failed = true;
        List.copyOf(dependents).forEach(Dependent::onDomainClosing);
        completions.close();
        eventPoller.close();
        registrations.close();
        pool.disown();
        release();
    }

    private final class EventPoller extends Poller {
        EventPoller(Engine engine, EventQueue queue) {
            super(engine, queue, engine.eventQueues());
        }

        @Override
        protected int read() throws FabricException {
            int count = 0;
            while (count < EVENT_BATCH && events.read(links)) {
                count++;
            }
            if (provider.eventReadsAddCompletions()) {
                completions.activate();
            }
            return count;
        }

        @Override
        protected void onFailure(IOException error) {
            fail(error);
        }
    }
}
