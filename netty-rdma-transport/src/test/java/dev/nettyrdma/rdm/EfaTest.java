package dev.nettyrdma.rdm;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.nettyrdma.bindings.Fi;
import dev.nettyrdma.bindings.fi_eq_err_entry;
import dev.nettyrdma.bindings.fi_ops;
import dev.nettyrdma.bindings.fi_ops_eq;
import dev.nettyrdma.bindings.fid;
import dev.nettyrdma.bindings.fid_eq;
import dev.nettyrdma.loop.Counters;
import dev.nettyrdma.loop.Engine;
import dev.nettyrdma.memory.Budget;
import dev.nettyrdma.memory.Budget.Claim;
import dev.nettyrdma.memory.RegisteredMemory;
import dev.nettyrdma.provider.StandIns;
import io.netty.util.concurrent.ImmediateEventExecutor;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** Runs the code for efa on libfabric's reliable datagrams over TCP, since no test machine has the device. */
class EfaTest implements Engine.Host {
    /** The flag with which a provider marks an event that it writes as an error. */
    private static final long ERROR_EVENT = 1L << 60;

    private final Budget pinned = RegisteredMemory.get().pinned();
    private final Engine engine = new Engine(ImmediateEventExecutor.INSTANCE, this, new Counters());

    @Override
    public Engine.Watch watch(int fileDescriptor, Runnable onReadable) {
        throw new AssertionError("nothing is watched");
    }

    @Override
    public void setInUse(boolean inUse) {}

    private SharedEndpoint open() throws IOException {
        engine.ensureStarted();
        new RdmLinkFactory(StandIns.EFA, null).prepare(engine);
        return engine.resources(SharedEndpoint.class).getLast();
    }

    @AfterEach
    void closeTheEndpoints() {
        engine.close();
    }

    @Test
    void anEndpointsPacketsCountAsPinnedWhileItIsOpen() throws IOException {
        long before = pinned.used();

        open();
        assertThat(pinned.used() - before).isEqualTo(20 << 20);

        engine.close();
        assertThat(pinned.used()).isEqualTo(before);
    }

    @Test
    void anEndpointThatDoesNotFitIsRefusedWithTheRemedy() {
        long taken = pinned.limit() - pinned.used() - (1 << 20);
        assertThat(pinned.tryCharge(taken, Claim.ESSENTIAL)).isTrue();
        try {
            assertThatThrownBy(this::open).hasMessageContainingAll("20 MiB that efa takes on each loop", "raise");
        } finally {
            pinned.refund(taken);
        }
    }

    @Test
    void anEndpointTakesFarMorePeersThanOneOfShm() throws IOException {
        SharedEndpoint endpoint = open();

        // A name is a socket address here. Nothing is sent to these.
        for (short port = 1; port <= 500; port++) {
            endpoint.resources.peer(ByteBuffer.wrap(endpoint.resources.name.clone())
                    .putShort(2, port)
                    .array());
        }

        assertThat(endpoint.takesConnections()).isTrue();
    }

    /** efa aborts the process if it has no event queue for such an error, or cannot write to it. */
    @Test
    void anErrorThatBelongsToNoOperationHasAQueueToGoToWhichIsEmptied() throws IOException {
        List<MemorySegment> bound = new ArrayList<>();
        EndpointResources sample = EndpointResources.open(StandIns.EFA);
        ReplacedFunction bind = new ReplacedFunction(
                fid.ops(ReplacedFunction.structOf(sample.endpoint)),
                fi_ops.bind$offset(),
                original -> fi_ops.bind.allocate(
                        (endpoint, other, flags) -> {
                            bound.add(other);
                            return fi_ops.bind.invoke(original, endpoint, other, flags);
                        },
                        Arena.global()));
        SharedEndpoint endpoint;
        try (bind) {
            endpoint = open();
        } finally {
            sample.close();
        }
        bound.removeIf(other -> fid.fclass(other) != Fi.FI_CLASS_EQ());
        assertThat(bound).hasSize(1);
        MemorySegment events = bound.getFirst();
        MemorySegment calls = fid_eq.ops(events);

        try (Arena arena = Arena.ofConfined()) {
            MemorySegment entry = fi_eq_err_entry.allocate(arena);
            fi_eq_err_entry.err(entry, Fi.FI_EIO());
            assertThat(fi_ops_eq.write.invoke(fi_ops_eq.write(calls), events, 0, entry, entry.byteSize(), ERROR_EVENT))
                    .isPositive();

            endpoint.trim();

            assertThat(fi_ops_eq.read.invoke(
                            fi_ops_eq.read(calls), events, arena.allocate(JAVA_INT), entry, entry.byteSize(), 0))
                    .isEqualTo(-Fi.FI_EAGAIN());
        }
        assertThat(endpoint.takesConnections()).isTrue();
    }

    /** Over a network an injected message can fail later, and efa then reports an error that names no operation. */
    @Test
    void noFrameIsInjectedAndAFailedInjectionHarmsNoOtherOperation() throws IOException {
        SharedEndpoint endpoint = open();

        endpoint.onError(0, null);

        assertThat(endpoint.resources.injectSize).isZero();
        assertThat(endpoint.takesConnections()).isTrue();
    }
}
