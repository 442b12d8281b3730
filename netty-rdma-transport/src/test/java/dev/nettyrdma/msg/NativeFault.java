package dev.nettyrdma.msg;

import dev.nettyrdma.bindings.fi_ops;
import dev.nettyrdma.bindings.fi_ops_cm;
import dev.nettyrdma.bindings.fi_ops_cq;
import dev.nettyrdma.bindings.fi_ops_domain;
import dev.nettyrdma.bindings.fi_ops_eq;
import dev.nettyrdma.bindings.fi_ops_fabric;
import dev.nettyrdma.bindings.fid;
import dev.nettyrdma.bindings.fid_cq;
import dev.nettyrdma.bindings.fid_domain;
import dev.nettyrdma.bindings.fid_ep;
import dev.nettyrdma.bindings.fid_eq;
import dev.nettyrdma.bindings.fid_fabric;
import dev.nettyrdma.fabric.CompletionQueue;
import dev.nettyrdma.fabric.Domain;
import dev.nettyrdma.fabric.Endpoint;
import dev.nettyrdma.fabric.EventQueue;
import dev.nettyrdma.fabric.Fabric;
import dev.nettyrdma.fabric.Fid;
import dev.nettyrdma.fabric.Info;
import dev.nettyrdma.fabric.NativeMemory;
import dev.nettyrdma.provider.MsgProvider;
import dev.nettyrdma.provider.Providers;
import dev.nettyrdma.testing.Environment;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.net.InetSocketAddress;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BooleanSupplier;

/**
 * Replaces one function in the provider's operation tables, so that the transport meets a real failure of that call.
 */
final class NativeFault implements AutoCloseable {
    /** The calls that can be made to fail. */
    enum Call {
        DOMAIN,
        EQ_OPEN,
        CQ_OPEN,
        ENDPOINT,
        BIND,
        ENABLE,
        CONNECT,
        ACCEPT,
        CQ_READ,
        CQ_READERR,
        EQ_READ
    }

    /** What runs in place of the replaced function. It may call the original. */
    interface Behaviour {
        long apply(Object[] arguments, Callable<Long> original) throws Exception;
    }

    private final MemorySegment entry;
    private final MemorySegment original;
    private final MethodHandle callOriginal;
    private final boolean returnsInt;
    private volatile Behaviour behaviour = (arguments, proceed) -> proceed.call();

    private record Slot(MemorySegment table, long offset, FunctionDescriptor descriptor) {}

    NativeFault(Call call) throws Exception {
        Slot slot = find(call);
        entry = slot.table.asSlice(slot.offset);
        original = entry.get(ValueLayout.ADDRESS, 0);
        callOriginal = Linker.nativeLinker().downcallHandle(original, slot.descriptor);
        MethodType type = slot.descriptor.toMethodType();
        returnsInt = type.returnType() == int.class;
        MethodHandle standIn = MethodHandles.lookup()
                .bind(this, "intercept", MethodType.methodType(Object.class, Object[].class))
                .asCollector(Object[].class, type.parameterCount())
                .asType(type);
        entry.set(ValueLayout.ADDRESS, 0, Linker.nativeLinker().upcallStub(standIn, slot.descriptor, Arena.global()));
    }

    /** Opens one object of each kind to find the tables, which all objects of a kind share. */
    private static Slot find(Call call) throws Exception {
        MsgProvider provider = (MsgProvider)
                Providers.parseList("provider", Environment.PROVIDER).getFirst();
        try (Info info = provider.route(null, new InetSocketAddress(Environment.ADDRESS, 1));
                Fabric fabric = Fabric.open(info);
                Domain domain = fabric.openDomain(info);
                EventQueue events = fabric.openEventQueue();
                CompletionQueue completions = domain.openCompletionQueue(255, 0);
                Endpoint endpoint = domain.openEndpoint(info)) {
            return switch (call) {
                case DOMAIN ->
                    new Slot(
                            fid_fabric.ops(at(fabric)),
                            fi_ops_fabric.domain$offset(),
                            fi_ops_fabric.domain.descriptor());
                case EQ_OPEN ->
                    new Slot(
                            fid_fabric.ops(at(fabric)),
                            fi_ops_fabric.eq_open$offset(),
                            fi_ops_fabric.eq_open.descriptor());
                case CQ_OPEN ->
                    new Slot(
                            fid_domain.ops(at(domain)),
                            fi_ops_domain.cq_open$offset(),
                            fi_ops_domain.cq_open.descriptor());
                case ENDPOINT ->
                    new Slot(
                            fid_domain.ops(at(domain)),
                            fi_ops_domain.endpoint$offset(),
                            fi_ops_domain.endpoint.descriptor());
                case BIND -> new Slot(fid.ops(at(endpoint)), fi_ops.bind$offset(), fi_ops.bind.descriptor());
                case ENABLE -> new Slot(fid.ops(at(endpoint)), fi_ops.control$offset(), fi_ops.control.descriptor());
                case CONNECT ->
                    new Slot(fid_ep.cm(at(endpoint)), fi_ops_cm.connect$offset(), fi_ops_cm.connect.descriptor());
                case ACCEPT ->
                    new Slot(fid_ep.cm(at(endpoint)), fi_ops_cm.accept$offset(), fi_ops_cm.accept.descriptor());
                case CQ_READ ->
                    new Slot(fid_cq.ops(at(completions)), fi_ops_cq.read$offset(), fi_ops_cq.read.descriptor());
                case CQ_READERR ->
                    new Slot(fid_cq.ops(at(completions)), fi_ops_cq.readerr$offset(), fi_ops_cq.readerr.descriptor());
                case EQ_READ -> new Slot(fid_eq.ops(at(events)), fi_ops_eq.read$offset(), fi_ops_eq.read.descriptor());
            };
        }
    }

    private static MemorySegment at(Fid object) {
        return NativeMemory.Raw.ALL.asSlice(object.id());
    }

    @SuppressWarnings("UnusedMethod") // Called through the upcall.
    private Object intercept(Object[] arguments) throws Exception {
        long result = behaviour.apply(arguments, () -> {
            try {
                return ((Number) callOriginal.invokeWithArguments(arguments)).longValue();
            } catch (Throwable t) {
                throw new AssertionError(t);
            }
        });
        return returnsInt ? (Object) (int) result : (Object) result;
    }

    void behave(Behaviour behaviour) {
        this.behaviour = behaviour;
    }

    /** Fails the next call from a thread that the condition picks. */
    void failOnce(int errno, BooleanSupplier onThisThread) {
        AtomicBoolean failed = new AtomicBoolean();
        behave((arguments, proceed) ->
                (onThisThread.getAsBoolean() && !failed.getAndSet(true)) ? -errno : proceed.call());
    }

    @Override
    public void close() {
        entry.set(ValueLayout.ADDRESS, 0, original);
    }
}
