package dev.nettyrdma.fabric;

import static java.lang.foreign.MemorySegment.NULL;

import dev.nettyrdma.bindings.Fi;
import dev.nettyrdma.bindings.Libfabric;
import dev.nettyrdma.bindings.fi_eq_attr;
import dev.nettyrdma.bindings.fi_info;
import dev.nettyrdma.bindings.fi_ops_fabric;
import dev.nettyrdma.bindings.fid_fabric;
import java.lang.foreign.MemorySegment;

/**
 * An {@code fid_fabric}: the root object, from which domains, event queues and listeners are opened. Close it only
 * after all of those.
 */
public final class Fabric extends Fid {
    private Fabric(MemorySegment pointer) {
        super(pointer);
    }

    public static Fabric open(Info info) throws FabricException {
        MemorySegment attributes = fi_info.fabric_attr(info.pointer());
        return new Fabric(open("fi_fabric", (arena, result) -> Libfabric.fi_fabric(attributes, result, NULL)));
    }

    public Domain openDomain(Info info) throws FabricException {
        MemorySegment function = fi_ops_fabric.domain(operations());
        return new Domain(
                this,
                open(
                        "fi_domain",
                        (arena, result) ->
                                fi_ops_fabric.domain.invoke(function, pointer(), info.pointer(), result, NULL)),
                info);
    }

    public EventQueue openEventQueue() throws FabricException {
        MemorySegment function = fi_ops_fabric.eq_open(operations());
        return new EventQueue(this, open("fi_eq_open", (arena, result) -> {
            MemorySegment attributes = fi_eq_attr.allocate(arena);
            fi_eq_attr.wait_obj(attributes, Fi.FI_WAIT_FD());
            return fi_ops_fabric.eq_open.invoke(function, pointer(), attributes, result, NULL);
        }));
    }

    /** Opens a listener, bound to the info's source address. */
    public PassiveEndpoint openPassiveEndpoint(Info info) throws FabricException {
        MemorySegment function = fi_ops_fabric.passive_ep(operations());
        return new PassiveEndpoint(open(
                "fi_passive_ep",
                (arena, result) -> fi_ops_fabric.passive_ep.invoke(function, pointer(), info.pointer(), result, NULL)));
    }

    MemorySegment operations() {
        return fid_fabric.ops(pointer());
    }
}
