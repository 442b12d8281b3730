package dev.nettyrdma.link;

import dev.nettyrdma.fabric.Domain;
import dev.nettyrdma.fabric.EventQueue;
import dev.nettyrdma.fabric.Fabric;
import dev.nettyrdma.fabric.FabricException;
import dev.nettyrdma.fabric.Gather;
import dev.nettyrdma.fabric.Info;
import dev.nettyrdma.fabric.RemoteAccess;
import dev.nettyrdma.memory.Budget.Claim;
import dev.nettyrdma.memory.Pool;
import dev.nettyrdma.memory.RegisteredMemory;
import dev.nettyrdma.memory.Slab;
import dev.nettyrdma.stream.Geometry;
import dev.nettyrdma.stream.Stream;
import io.netty.buffer.ByteBuf;
import java.io.IOException;
import java.net.SocketException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;

/** What one loop has open on one device: the domain, its queues, and the memory registered in it. */
final class LoopDomain {
    static final int SMALL = 0;
    static final int LARGE = 1;

    private static final int EVENT_BATCH = 64;
    private static final int IDLE_TRIMS = 2;

    final Engine engine;
    final Provider provider;
    final Domain domain;
    final EventQueue events;
    final Poller eventPoller;
    final CompletionQueues completions;
    final Registrations registrations;
    final LinkTable links = new LinkTable();
    final Pool pool;
    final Gather gather = new Gather();
    final RemoteAccess remoteAccess = new RemoteAccess();
    final Map<Region, Exposure> exposures = new HashMap<>();
    final boolean usesVirtualAddresses;
    final int maxMessageSize;

    private final String name;
    private final Fabric fabric;
    private final List<MsgLink> broken = new ArrayList<>();

    /** The loop, and each helper thread that is opening an endpoint here. The last one closes the domain. */
    private final AtomicInteger holders = new AtomicInteger(1);

    private int idleTrims;
    private boolean failed;

    private LoopDomain(
            Engine engine, Provider provider, String name, Info info, Fabric fabric, Domain domain, EventQueue events) {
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
        pool = RegisteredMemory.get().newDevicePool(chunkSizes, engine.executor(), registrations);
        completions = new CompletionQueues(engine, domain, registrations.pins(), links, this::fail);
        eventPoller = new Events(engine, events);
    }

    static LoopDomain open(Engine engine, Provider provider, String name, Info info) throws IOException {
        try (Rollback rollback = new Rollback()) {
            Fabric fabric = rollback.add(Fabric.open(info));
            Domain domain = rollback.add(fabric.openDomain(info));
            EventQueue events = rollback.add(fabric.openEventQueue());
            LoopDomain opened = new LoopDomain(engine, provider, name, info, fabric, domain, events);
            opened.eventPoller.start();
            return rollback.commit(opened);
        }
    }

    boolean serves(Provider provider, String name) {
        boolean serves = !failed && this.provider == provider && this.name.equals(name);
        idleTrims = serves ? 0 : idleTrims;
        return serves;
    }

    /** Fails if another connection would not fit. A rejection can give its reason only before an endpoint is opened. */
    void checkRoom() throws IOException {
        completions.seat().leave();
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
    long describe(ByteBuf buffer) {
        // Other memory can be freed and mapped anew unseen, so it is never registered.
        Slab slab = buffer.hasMemoryAddress() ? RegisteredMemory.get().slabAt(buffer.memoryAddress()) : null;
        return slab == null ? Pool.Registrar.REFUSED : registrations.register(slab, Claim.OPTIONAL);
    }

    SpareBuffer reserveSpare() throws IOException {
        SpareBuffer spare = SpareBuffer.reserve(pool);
        if (spare == null) {
            throw outOfMemory();
        }
        return spare;
    }

    IOException outOfMemory() {
        return new SocketException(
                "no registered memory is left for another connection: " + registrations.explainShortage());
    }

    boolean hasFailed() {
        return failed;
    }

    /** A queue is broken, which takes its endpoints with it. New connections get a new domain. */
    private void fail(IOException error) {
        failed = true;
        links.all().forEach(link -> link.breakWith(Diagnosis.ofQueueFailure(error)));
    }

    /** The device is gone. If one of its name comes back, it needs a new domain. */
    void retire() {
        failed = true;
    }

    void activate() {
        eventPoller.activate();
        completions.activate();
    }

    /** Reads every queue until it is empty. On tcp, reading either kind can fill the other. */
    void drain() {
        do {
            completions.drain();
        } while (eventPoller.drain() > 0);
    }

    void onBroken(MsgLink link) {
        if (broken.isEmpty()) {
            engine.markHasBrokenLinks(this);
        }
        broken.add(link);
    }

    /** An error can overtake the last frames, and the event that explains it, so those are fetched first. */
    void settleBrokenLinks() {
        drain();
        List<MsgLink> settled = List.copyOf(broken);
        broken.clear();
        settled.forEach(MsgLink::reportBreak);
    }

    /** Gives back what is idle. Returns true if that was everything, and the domain is closed. */
    boolean trim() {
        idleTrims = links.isEmpty() && holders.get() == 1 ? idleTrims + 1 : 0;
        if (idleTrims >= IDLE_TRIMS) {
            close();
            return true;
        }
        List.copyOf(exposures.values()).forEach(Exposure::trim);
        pool.trim();
        registrations.trim();
        completions.trim();
        return false;
    }

    void hold() {
        holders.incrementAndGet();
    }

    void letGo() {
        if (holders.decrementAndGet() == 0) {
            domain.close();
            fabric.close();
        }
    }

    /** Every link must be closed. Buffers that the application still has stay valid. */
    void close() {
        failed = true;
        List.copyOf(exposures.values()).forEach(Exposure::terminate);
        completions.close();
        eventPoller.close();
        registrations.close();
        pool.disown();
        letGo();
    }

    private final class Events extends Poller {
        Events(Engine engine, EventQueue queue) {
            super(engine, queue, engine.activeEventQueues);
        }

        @Override
        int read() throws FabricException {
            int count = 0;
            while (count < EVENT_BATCH && events.read(links)) {
                count++;
            }
            if (provider == Provider.TCP) {
                completions.activate(); // On 2.6 this has moved data too.
            }
            return count;
        }

        @Override
        void onFailure(IOException error) {
            fail(error);
        }
    }
}
