package dev.nettyrdma.rdm;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.nettyrdma.bindings.Fi;
import dev.nettyrdma.bindings.fi_ops_tagged;
import dev.nettyrdma.bindings.fid_ep;
import dev.nettyrdma.loop.Counters;
import dev.nettyrdma.loop.Engine;
import dev.nettyrdma.provider.RdmProvider;
import dev.nettyrdma.provider.StandIns;
import io.netty.util.concurrent.ImmediateEventExecutor;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.net.SocketException;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/**
 * Chooses an endpoint for a new connection after a peer has left a shm endpoint whose queue is full. Such a queue may be
 * blocked for good, or only busy. The engine belongs to the test's thread.
 */
class DoubtedEndpointTest implements Engine.Host {
    private final Engine engine = new Engine(ImmediateEventExecutor.INSTANCE, this, new Counters());
    private boolean canOpen = true;

    private final RdmProvider provider = StandIns.intercepting(RdmRig.SHM, hooks -> {
        if (!canOpen) {
            throw new SocketException("no room for another file");
        }
        return hooks;
    });

    private final RdmLinkFactory factory = new RdmLinkFactory(provider, null);
    private SharedEndpoint doubted;

    @Override
    public Engine.Watch watch(int fileDescriptor, Runnable onReadable) {
        throw new AssertionError("shm has no descriptor");
    }

    @Override
    public void setInUse(boolean inUse) {}

    private List<SharedEndpoint> endpoints() {
        return engine.resources(SharedEndpoint.class);
    }

    /** An endpoint keeps the functions that it finds as it starts, so only the first has no room for its self-test. */
    @BeforeEach
    void openAnEndpointAndCastDoubtOnIt() throws IOException {
        engine.ensureStarted();
        EndpointResources sample = EndpointResources.open(provider);
        ReplacedFunction full = new ReplacedFunction(
                fid_ep.tagged(ReplacedFunction.structOf(sample.endpoint)),
                fi_ops_tagged.inject$offset(),
                original -> fi_ops_tagged.inject.allocate(
                        (endpoint, buffer, length, peer, tag) -> -Fi.FI_EAGAIN(), Arena.global()));
        try (full) {
            factory.prepare(engine);
        } finally {
            sample.close();
        }
        doubted = endpoints().getFirst();
        doubted.onLinkClosed(new RdmPeer(0), false);
    }

    @AfterEach
    void closeTheEndpoints() {
        engine.close();
    }

    @Test
    void aNewEndpointIsPreferred() throws IOException {
        factory.prepare(engine);

        assertThat(endpoints()).hasSize(2);
    }

    @Test
    void itIsUsedIfNoOtherCanBeOpenedUntilItHasFailedASecondTest() throws IOException {
        canOpen = false;

        assertThat(factory.prepare(engine)).isNotNull();
        assertThat(endpoints()).containsExactly(doubted);

        doubted.trim();
        assertThatThrownBy(() -> factory.prepare(engine)).hasMessage("no room for another file");
    }
}
