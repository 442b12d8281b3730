package dev.nettyrdma.rma;

import dev.nettyrdma.fabric.FabricException;
import dev.nettyrdma.fabric.Registration;
import dev.nettyrdma.fabric.Secrets;
import dev.nettyrdma.loop.BlockingLoopCalls;
import dev.nettyrdma.loop.Engine;
import dev.nettyrdma.loop.HelperThreads;
import dev.nettyrdma.loop.Participant;
import dev.nettyrdma.memory.Budget;
import dev.nettyrdma.memory.Budget.Claim;
import dev.nettyrdma.memory.ByteSize;
import dev.nettyrdma.memory.RegisteredMemory;
import dev.nettyrdma.msg.LoopDomain;
import dev.nettyrdma.provider.Diagnosis;
import io.netty.util.concurrent.Promise;
import java.io.IOException;
import java.net.SocketException;
import java.nio.channels.ClosedChannelException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import org.jspecify.annotations.Nullable;

/**
 * A region's registration in one domain, and the connections that were given its key.
 *
 * <p>Revoking asks those peers to finish what they have begun, and then closes the registration. On tcp an operation
 * under way outlives that, so the peers are asked once more: an answer travels behind whatever they had started.
 */
final class Exposure extends Participant implements LoopDomain.Dependent {

    final Region region;
    private final LoopDomain domain;
    private final Engine engine;
    private final Budget pinned = RegisteredMemory.get().pinned();
    private final List<Waiter> waiters = new ArrayList<>();
    private final Set<Grants> holders = new HashSet<>();
    private final Set<Grants> unanswered = new HashSet<>();
    private @Nullable Registration registration;
    private @Nullable IOException failure;
    /** Set while a helper thread has the memory. */
    private @Nullable CompletableFuture<Registration> registering;

    private boolean revoking;
    private boolean ended;
    private long deadlineNanos;

    private record Waiter(Grants grants, Promise<Region.Key> promise) {}

    private Exposure(LoopDomain domain, Region region) {
        this.domain = domain;
        this.engine = domain.engine();
        this.region = region;
    }

    /** Gives a connection the region's key, registering it on first use. */
    static void request(LoopDomain domain, Region region, Grants grants, Promise<Region.Key> promise)
            throws IOException {
        Exposure exposure = region.exposureIn(domain);
        if (exposure == null) {
            exposure = new Exposure(domain, region);
            exposure.start();
        }
        exposure.waiters.add(new Waiter(grants, promise));
        domain.engine().requestDispatch(exposure);
    }

    private void start() throws IOException {
        if (!region.add(domain, this)) {
            throw revoked();
        }
        if (pins() && !pinned.tryCharge(region.length, Claim.GROWTH)) {
            region.remove(domain);
            throw new SocketException("cannot pin a region of " + ByteSize.format(region.length)
                    + " and leave room for connections: " + pinned.explain());
        }
        domain.add(this);
        // Pinning takes as long as the region is large.
        CompletableFuture<Registration> result =
                CompletableFuture.supplyAsync(this::register, pins() ? HelperThreads.EXECUTOR : Runnable::run);
        registering = result;
        result.whenComplete((done, error) -> engine.execute(() -> engine.requestDispatch(this)));
    }

    private boolean pins() {
        return domain.pinsMemory();
    }

    private Registration register() {
        try {
            return domain.domain()
                    .expose(region.address, region.length, region.readable, region.writable, Secrets.next() >>> 1);
        } catch (FabricException e) {
            throw new CompletionException(Diagnosis.ofExposure(e));
        }
    }

    /** Waits for the helper thread, if it has not finished. */
    private void finishRegistering() {
        if (registering != null) {
            try {
                registration = registering.join();
            } catch (CompletionException e) {
                failure = e.getCause() instanceof IOException cause ? cause : new IOException(e.getCause());
            }
            registering = null;
        }
    }

    @Override
    protected void dispatch() {
        if (registering != null && !registering.isDone()) {
            return;
        }
        finishRegistering();
        if (failure != null) {
            terminate();
        } else if (revoking && !ended && unanswered.isEmpty()) {
            continueRevoking();
        }
        while (!waiters.isEmpty()) {
            answer(waiters.removeFirst());
        }
    }

    private void answer(Waiter waiter) {
        try {
            if (revoking || registration == null) {
                throw failure != null ? failure : revoking ? revoked() : new ClosedChannelException();
            }
            long grant = waiter.grants.add(this);
            holders.add(waiter.grants);
            waiter.promise.trySuccess(new Region.Key(
                    grant,
                    domain.usesVirtualAddresses() ? region.address : 0,
                    region.length,
                    registration.key(),
                    region.readable,
                    region.writable));
        } catch (IOException e) {
            waiter.promise.tryFailure(e);
        }
    }

    private static IOException revoked() {
        return new IOException("the region has been revoked");
    }

    /** For any thread. If the loop has ended, so has this. */
    void revokeLater(long deadlineNanos) {
        engine.execute(() -> revoke(deadlineNanos));
    }

    private void revoke(long deadline) {
        if (ended || (revoking && deadline - deadlineNanos >= 0)) {
            return;
        }
        deadlineNanos = deadline;
        engine.sweepWithin(deadline - System.nanoTime());
        if (!revoking) {
            revoking = true;
            engine.add(this);
            askHolders();
        }
    }

    private void askHolders() {
        unanswered.addAll(holders);
        holders.forEach(grants -> grants.revoke(this));
        engine.requestDispatch(this);
    }

    private void continueRevoking() {
        if (registration != null && !pins()) {
            closeRegistration();
            // Those who answered in time must not be reset for one who used that time up.
            deadlineNanos = System.nanoTime() + Math.max(deadlineNanos - System.nanoTime(), Engine.SWEEP_NANOS);
            askHolders();
        } else {
            holders.forEach(grants -> grants.remove(this));
            holders.clear();
            terminate();
        }
    }

    void onReleased(Grants grants) {
        if (unanswered.remove(grants)) {
            engine.requestDispatch(this);
        }
    }

    void onClosed(Grants grants) {
        holders.remove(grants);
        onReleased(grants);
    }

    @Override
    protected long tick(long nowNanos) {
        if (nowNanos - deadlineNanos >= 0) {
            reset(unanswered, "the peer did not let go of a revoked region in time");
            return Engine.SWEEP_NANOS;
        }
        return deadlineNanos - nowNanos;
    }

    /** Ends this if no connection has the key, so that a region which was never revoked can be freed. */
    @Override
    public void trim() {
        if (holders.isEmpty() && waiters.isEmpty() && registering == null) {
            terminate();
        }
    }

    @Override
    public void onDomainClosing() {
        terminate();
    }

    private static void reset(Set<Grants> connections, String reason) {
        List.copyOf(connections).forEach(grants -> grants.reset(reason));
    }

    /** For any thread. */
    void revokeNow() {
        BlockingLoopCalls.submit(engine.executor(), () -> {
            revoking = true;
            reset(holders, "an exposed region's arena was closed before its revocation had completed");
            terminate();
        });
    }

    /** Closing the connections, which the engine is doing, completes a revocation. */
    @Override
    protected void shutDown(long deadline) {}

    /** No connection may be using the key any more, or else they are all about to be closed. */
    @Override
    protected void terminate() {
        if (!ended) {
            ended = true;
            reset(holders, "the event loop shut down");
            finishRegistering();
            closeRegistration();
            if (pins()) {
                pinned.refund(region.length);
            }
            domain.remove(this);
            engine.remove(this);
            engine.requestDispatch(this);
            region.remove(domain);
        }
    }

    private void closeRegistration() {
        if (registration != null) {
            registration.close();
            registration = null;
        }
    }
}
