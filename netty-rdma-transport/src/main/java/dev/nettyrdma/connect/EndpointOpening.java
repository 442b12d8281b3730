package dev.nettyrdma.connect;

import static java.util.Objects.requireNonNull;

import dev.nettyrdma.fabric.Endpoint;
import dev.nettyrdma.fabric.FabricException;
import dev.nettyrdma.fabric.Info;
import dev.nettyrdma.loop.Engine;
import dev.nettyrdma.loop.HelperThreads;
import dev.nettyrdma.msg.LoopDomain;
import dev.nettyrdma.provider.Catalog;
import dev.nettyrdma.provider.DeviceFilter;
import dev.nettyrdma.provider.Diagnosis;
import dev.nettyrdma.provider.FabricProvider;
import dev.nettyrdma.provider.MsgProvider;
import java.io.IOException;
import java.net.ConnectException;
import java.net.InetSocketAddress;
import java.net.SocketException;
import org.jspecify.annotations.Nullable;

/**
 * Opens a client's endpoint over one libfabric provider. It finds the route, opens the loop's domain for that device, and opens
 * the endpoint there.
 *
 * <p>It belongs to the loop. Finding the route and opening the endpoint can block on verbs, so there they run on a helper
 * thread, as {@link Step}s.
 */
final class EndpointOpening {
    private final Engine engine;
    private final FabricProvider provider;

    /** The provider that makes the connection. For a reliable-datagram provider, that is its control connection's. */
    private final MsgProvider connectsOver;

    private final @Nullable InetSocketAddress local;
    private final InetSocketAddress remote;
    private final DeviceFilter devices;
    private final Owner owner;

    /** Receives the result, on the loop. Neither method is called after a cancellation. */
    interface Owner {
        /** Takes over the endpoint, and sends the request on it. */
        void onOpened(LoopDomain domain, Endpoint endpoint) throws IOException;

        /** Reports that the endpoint could not be opened, or that {@link #onOpened} has thrown. */
        void onFailed(IOException cause);
    }

    /** Set once the opening has failed or been cancelled. */
    private boolean finished;

    /** Its place among the loop's openings, if its steps run on helper threads. */
    private OpeningQueue.@Nullable Ticket ticket;

    private int unfinishedSteps;
    private boolean requestSent;

    EndpointOpening(
            Engine engine,
            FabricProvider provider,
            @Nullable InetSocketAddress local,
            InetSocketAddress remote,
            DeviceFilter devices,
            Owner owner) {
        this.engine = engine;
        this.provider = provider;
        connectsOver = provider.connectsOver();
        this.local = local;
        this.remote = remote;
        this.devices = devices;
        this.owner = owner;
    }

    /** Tells whether an opening needs helper threads. An absent provider fails at once, and needs none for that. */
    static boolean mayBlock(FabricProvider provider) {
        return provider.connectsOver().blocksWhileConnecting() && Catalog.has(provider);
    }

    /** Starts an opening that cannot block. */
    void start() {
        run(false, this::findRoute);
    }

    /** Starts an opening that {@linkplain #mayBlock may block}, now that it has been admitted. */
    void start(OpeningQueue.Ticket admitted) {
        ticket = admitted;
        run(true, this::findRoute);
    }

    void cancel() {
        finished = true;
    }

    /** Work that may block, and so may run on a helper thread. It returns what the loop is to do next. */
    private interface Step {
        Continuation run() throws IOException;
    }

    /**
     * What follows a {@link Step}. Exactly one of its two actions is run.
     *
     * @param proceed carries on with the opening, on the loop
     * @param discard frees what the step opened, on any thread, if the opening has finished or the loop has ended
     */
    private record Continuation(LoopAction proceed, Runnable discard) {}

    private interface LoopAction {
        void run() throws IOException;
    }

    /** Runs a step, on a helper thread if it may block, and then its continuation on the loop. */
    private void run(boolean mayBlock, Step step) {
        unfinishedSteps++;
        if (!mayBlock) {
            continueOnLoop(runCatching(step));
            return;
        }
        HelperThreads.EXECUTOR.execute(() -> {
            Continuation continuation = runCatching(step);
            if (!engine.execute(() -> engine.pacer().run(() -> continueOnLoop(continuation)))) {
                continuation.discard.run();
            }
        });
    }

    private Continuation runCatching(Step step) {
        try {
            return step.run();
        } catch (IOException | RuntimeException e) {
            return new Continuation(() -> fail(e), () -> {});
        }
    }

    private void continueOnLoop(Continuation continuation) {
        try {
            if (finished) {
                continuation.discard.run();
            } else {
                continuation.proceed.run();
            }
        } catch (IOException | RuntimeException e) {
            fail(e);
        } finally {
            if (--unfinishedSteps == 0 && ticket != null) {
                ticket.onOpeningEnded(requestSent);
            }
        }
    }

    private Continuation findRoute() throws IOException {
        Catalog.require(provider);
        Info info =
                connectsOver.route(connectsOver.usesVerbsDevice() ? devices.sourceFor(local, remote) : local, remote);
        String barred = connectsOver.usesVerbsDevice()
                ? devices.whyNot(
                        info.domainName(), requireNonNull(info.source()).getAddress())
                : null;
        if (barred != null) {
            info.close();
            throw new ConnectException(barred);
        }
        return new Continuation(() -> openDomain(info), info::close);
    }

    private void openDomain(Info info) throws IOException {
        LoopDomain domain;
        try {
            domain = LoopDomain.findOrOpen(engine, connectsOver, info);
        } catch (IOException | RuntimeException e) {
            info.close();
            throw e;
        }
        // Keep the native domain open while a helper thread may be using it, even if the loop shuts down meanwhile.
        domain.retain();
        run(connectsOver.blocksWhileConnecting(), () -> openEndpoint(domain, info));
    }

    /**
     * Opens the endpoint. This is safe on a helper thread while the loop uses the domain, because until it is bound to
     * a queue, an endpoint shares nothing with its domain but an atomic reference count.
     */
    private Continuation openEndpoint(LoopDomain domain, Info info) throws IOException {
        Endpoint endpoint;
        try (info) {
            endpoint = domain.domain().openEndpoint(info);
        } catch (FabricException | RuntimeException e) {
            domain.release();
            throw e;
        }
        return new Continuation(() -> connect(domain, endpoint), () -> {
            endpoint.close();
            domain.release();
        });
    }

    private void connect(LoopDomain domain, Endpoint endpoint) throws IOException {
        try {
            if (domain.hasFailed()) {
                endpoint.close();
                throw new SocketException("the device failed, or the event loop shut down");
            }
            owner.onOpened(domain, endpoint);
            requestSent = true;
        } finally {
            domain.release();
        }
    }

    private void fail(Exception cause) {
        if (finished) {
            return;
        }
        cancel();
        if (cause instanceof FabricException error) {
            owner.onFailed(Diagnosis.ofConnect(error, provider, new byte[0]));
        } else {
            owner.onFailed(cause instanceof IOException failure ? failure : new IOException(cause));
        }
    }
}
