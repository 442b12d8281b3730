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

/**
 * Registers slabs with one domain on first use, and charges them to the budget of pinned memory. It holds a reference
 * to each registered slab, so that its addresses are never reused while the registration exists. On a provider that
 * needs no registration it does nothing. Only the domain's loop uses it.
 */
public final class Registrations implements Pool.Registrar {
    /** Unpinning a slab takes about a millisecond, during which the loop serves nobody. */
    private static final int MAX_RELEASES_PER_TRIM = 128;

    private final Domain domain;
    private final boolean needed;
    private Counters counters;
    private final Budget pinned = RegisteredMemory.get().pinned();
    private final IdentityHashMap<Slab, Registration> bySlab = new IdentityHashMap<>();

    /** The kernel's refusal of a registration since the last trim. While set, only essential claims are attempted. */
    private @Nullable FabricException lastFailure;

    /** Limits the counter of failures to one increment between two trims. */
    private boolean refusalCounted;

    public Registrations(Domain domain, boolean needed, Counters counters) {
        this.domain = domain;
        this.needed = needed;
        this.counters = counters;
    }

    /** Switches to the counters of the loop that the domain has moved to, since only their own loop may add to them. */
    public void countIn(Counters loopCounters) {
        counters = loopCounters;
    }

    @Override
    public long register(Slab slab, Claim claim) {
        if (!needed) {
            return 0;
        }
        Registration registration = bySlab.get(slab);
        return registration != null ? registration.descriptor() : registerAnew(slab, claim);
    }

    /** Tells whether {@link #register} would have to pin this slab. */
    boolean wouldPin(Slab slab) {
        return needed && !bySlab.containsKey(slab);
    }

    private long registerAnew(Slab slab, Claim claim) {
        if ((lastFailure != null && claim != Claim.ESSENTIAL) || !pinned.tryCharge(slab.length(), claim)) {
            return refuse();
        }
        try {
            Registration registration = domain.register(slab.address(), slab.length());
            slab.retain();
            bySlab.put(slab, registration);
            counters.increment(Counter.REGISTRATIONS);
            return registration.descriptor();
        } catch (FabricException e) {
            pinned.refund(slab.length());
            pinned.onRefused();
            lastFailure = e;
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

    /** Says which limit has just caused an essential claim to be refused, with the remedy. */
    public String explainShortage() {
        Budget pooled = RegisteredMemory.get().pooled();
        if (lastFailure != null) {
            return String.valueOf(Diagnosis.ofSetUp(lastFailure).getMessage());
        }
        return needed && pinned.limit() - pinned.used() < pooled.limit() - pooled.used()
                ? pinned.explain()
                : pooled.explain();
    }

    /**
     * Deregisters the slabs that their pools have retired, and allows failed registrations to be tried again. No send
     * can be reading a retired slab, because the send would hold one of its buffers.
     *
     * @return false if there were too many for one call, and the rest are left for the next
     */
    boolean trim() {
        lastFailure = null;
        refusalCounted = false;
        int released = 0;
        for (var entries = bySlab.entrySet().iterator(); entries.hasNext() && released < MAX_RELEASES_PER_TRIM; ) {
            Map.Entry<Slab, Registration> entry = entries.next();
            if (entry.getKey().isRetired() && release(entry)) {
                entries.remove();
                released++;
            }
        }
        return released < MAX_RELEASES_PER_TRIM;
    }

    public void close() {
        bySlab.entrySet().removeIf(this::release);
    }

    /** Deregisters a slab. It always returns true, for use in {@code removeIf}. */
    private boolean release(Map.Entry<Slab, Registration> entry) {
        entry.getValue().close();
        pinned.refund(entry.getKey().length());
        entry.getKey().release();
        return true;
    }
}
