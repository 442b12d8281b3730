package dev.nettyrdma.provider;

import dev.nettyrdma.fabric.Info;
import dev.nettyrdma.stream.Geometry;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * A provider that libfabric implements. It says how to ask libfabric for it, which sizes suit it, and why it may be
 * missing.
 */
public abstract sealed class FabricProvider extends Provider permits MsgProvider, RdmProvider {
    private final String fabricName;
    private final Geometry geometry;
    private final int inPlaceThreshold;

    /**
     * Describes a provider.
     *
     * @param name what users call it
     * @param fabricName what libfabric calls it
     * @param geometry the sizes of its streams' receive slots
     * @param inPlaceThreshold the buffer size from which sending in place is cheaper than copying
     */
    FabricProvider(String name, String fabricName, Geometry geometry, int inPlaceThreshold) {
        super(name);
        this.fabricName = fabricName;
        this.geometry = geometry;
        this.inPlaceThreshold = inPlaceThreshold;
    }

    /** Returns libfabric's name for this provider. */
    public final String fabricName() {
        return fabricName;
    }

    public final Geometry geometry() {
        return geometry;
    }

    /** Returns the size from which a buffer is sent without a copy. */
    public final int inPlaceThreshold() {
        return inPlaceThreshold;
    }

    /**
     * Returns the provider that listens and connects for this one. A provider with connected endpoints returns itself.
     */
    public abstract MsgProvider connectsOver();

    /** Tells whether this provider runs on a verbs device, and so needs the address of an RDMA interface. */
    public boolean usesVerbsDevice() {
        return false;
    }

    /** Returns a warning for a user who has set {@code IP_TOS} and may expect an effect, or null if none is due. */
    public @Nullable String trafficClassWarning() {
        return null;
    }

    /**
     * Asks libfabric for a description of this provider that is tied to no address, and does any set-up that the
     * process needs once. This blocks, and the {@link Catalog} keeps the result.
     */
    abstract Info discover() throws IOException;

    /** Explains, with a remedy, why libfabric does not list this provider at all. */
    String whyMissing() {
        return "this libfabric was built without it. " + Diagnosis.LOG_LEVEL_HINT;
    }

    /** Explains, with a remedy, why libfabric lists this provider but has no endpoint of the kind that we need. */
    abstract String whyNoEndpoints();

    /** Says what to check when a connect over this provider has timed out. */
    public String timeoutAdvice() {
        return "check that the host is up";
    }
}
