package dev.nettyrdma.msg;

import dev.nettyrdma.fabric.Domain;
import dev.nettyrdma.fabric.FabricException;
import dev.nettyrdma.fabric.Registration;
import dev.nettyrdma.loop.Counter;
import dev.nettyrdma.loop.Counters;
import dev.nettyrdma.memory.Budget;
import dev.nettyrdma.memory.Budget.Claim;
import dev.nettyrdma.memory.Pool;
import dev.nettyrdma.memory.RegisteredMemory;
import dev.nettyrdma.memory.Slab;
import dev.nettyrdma.provider.Diagnosis;
import java.util.IdentityHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The slabs that one domain has registered. It holds each, so an address is never reused under a registration. */
public final class Registrations implements Pool.Registrar {
    private final Domain domain;
    private final boolean needed;
    private final Counters counters;
    private final Budget pinned = RegisteredMemory.get().pinned();
    private final IdentityHashMap<Slab, Registration> bySlab = new IdentityHashMap<>();

    /** Once the kernel has refused, only essential claims bother it again before the next trim. */
    private @Nullable FabricException refusal;

    private boolean refusalCounted;

    public Registrations(Domain domain, boolean needed, Counters counters) {
        this.domain = domain;
        this.needed = needed;
        this.counters = counters;
    }

    @Override
    public long register(Slab slab, Claim claim) {
        if (!needed) {
            return 0;
        }
        Registration registration = bySlab.get(slab);
        return registration != null ? registration.descriptor() : registerAnew(slab, claim);
    }

    private long registerAnew(Slab slab, Claim claim) {
        if ((refusal != null && claim != Claim.ESSENTIAL) || !pinned.tryCharge(slab.length(), claim)) {
            return refuse();
        }
        try {
            Registration registration = domain.register(slab.address(), slab.length());
            slab.hold();
            bySlab.put(slab, registration);
            counters.increment(Counter.REGISTRATIONS);
            return registration.descriptor();
        } catch (FabricException e) {
            pinned.refund(slab.length());
            refusal = e;
            return refuse();
        }
    }

    private long refuse() {
        if (!refusalCounted) {
            refusalCounted = true;
            counters.increment(Counter.REGISTRATION_FAILURES);
        }
        return REFUSED;
    }

    /** Tells whether this domain's memory is pinned, and so counts against the memlock limit. */
    public boolean pins() {
        return needed;
    }

    /** Names the limit that has just refused an essential claim. */
    public String explainShortage() {
        Budget pooled = RegisteredMemory.get().pooled();
        if (refusal != null) {
            return String.valueOf(Diagnosis.ofSetUp(refusal).getMessage());
        }
        return needed && pinned.limit() - pinned.used() < pooled.limit() - pooled.used()
                ? pinned.explain()
                : pooled.explain();
    }

    /** Lets go of the slabs that their pools have given up. No send can be reading one: it would hold a buffer. */
    void trim() {
        refusal = null;
        refusalCounted = false;
        bySlab.entrySet().removeIf(entry -> entry.getKey().isRetired() && release(entry));
    }

    public void close() {
        bySlab.entrySet().removeIf(this::release);
    }

    private boolean release(Map.Entry<Slab, Registration> entry) {
        entry.getValue().close();
        pinned.refund(entry.getKey().length());
        entry.getKey().letGo();
        return true;
    }
}
