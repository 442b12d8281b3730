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
 * A region's registration in one domain, together with the connections that were given its key. It belongs to the
 * domain's loop; only {@link #revokeLater} and {@link #revokeNow} may be called from other threads.
 *
 * <p>A revocation first asks those connections' peers to finish the operations that they have begun, and closes the
 * registration when all have answered. On a device, that is the end. On tcp, an operation in progress goes on after its
 * registration is closed, so the peers are asked a second time. Each answer travels behind whatever its sender had
 * started, and so proves that this has landed. A peer that does not answer by the deadline has its connection reset.
 */
final class Exposure extends Participant implements LoopDomain.Dependent {

    final Region region;
    private final LoopDomain domain;
    private final Engine engine;
    private final Budget pinnedBudget = RegisteredMemory.get().pinned();

    /** The calls of {@link #request} whose promises the next dispatch completes, once the registration is done. */
    private final List<Waiter> waiters = new ArrayList<>();

    /** The connections that have been given the key. */
    private final Set<Grants> holders = new HashSet<>();

    /** The holders whose peers have not yet answered the latest {@code REVOKE}. */
    private final Set<Grants> awaitingRelease = new HashSet<>();

    private @Nullable Registration registration;
    private @Nullable IOException failure;

    /** The registration in progress. While this is set, a helper thread may be using the memory. */
    private @Nullable CompletableFuture<Registration> registering;

    private boolean revoking;
    private boolean ended;

    /** When the peers that have not answered a revocation are reset. */
    private long deadlineNanos;

    private record Waiter(Grants grants, Promise<Region.Key> promise) {}

    private Exposure(LoopDomain domain, Region region) {
        this.domain = domain;
        this.engine = domain.engine();
        this.region = region;
    }

    /**
     * Grants a connection the use of a region, registering the region on its first use in the domain. The promise is
     * completed by a later dispatch.
     */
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
        if (pins() && !pinnedBudget.tryCharge(pinnedBytes(), Claim.GROWTH)) {
            ended = true; // A revocation may have seen this exposure already, and must find nothing to refund.
            region.remove(domain);
            throw new SocketException("cannot pin a region of " + ByteSize.format(region.length)
                    + " and leave room for connections: " + pinnedBudget.explain());
        }
        domain.add(this);
        // Pinning takes time in proportion to the region's size, so a helper thread does it.
        CompletableFuture<Registration> result =
                CompletableFuture.supplyAsync(this::register, pins() ? HelperThreads.EXECUTOR : Runnable::run);
        registering = result;
        result.whenComplete((done, error) -> engine.execute(() -> engine.requestDispatch(this)));
    }

    private boolean pins() {
        return domain.pinsMemory();
    }

    private long pinnedBytes() {
        return RegisteredMemory.get().inWholePages(region.address, region.length);
    }

    private Registration register() {
        try {
            return domain.domain()
                    .expose(region.address, region.length, region.readable, region.writable, Secrets.next() >>> 1);
        } catch (FabricException e) {
            RegisteredMemory.get().pinned().onRefused();
            throw new CompletionException(Diagnosis.ofExposure(e));
        }
    }

    /** Takes the result of the registration in progress, if any. This blocks if the helper thread has not finished. */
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
        } else if (revoking && !ended && awaitingRelease.isEmpty()) {
            continueRevoking();
        }
        while (!waiters.isEmpty()) {
            completeRequest(waiters.removeFirst());
        }
    }

    private void completeRequest(Waiter waiter) {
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

    /**
     * Starts a revocation, from any thread. If the loop has ended, it has closed this exposure and nothing is left to
     * do.
     */
    void revokeLater(long deadlineNanos) {
        engine.execute(() -> revoke(deadlineNanos));
    }

    /** Starts the revocation. If one is in progress, this can only bring its deadline forward. */
    private void revoke(long deadline) {
        if (ended || (revoking && deadline - deadlineNanos >= 0)) {
            return;
        }
        deadlineNanos = deadline;
        engine.sweepWithin(deadline - System.nanoTime());
        if (!revoking) {
            revoking = true;
            engine.add(this);
            sendRevocations();
        }
    }

    private void sendRevocations() {
        awaitingRelease.addAll(holders);
        holders.forEach(grants -> grants.revoke(this));
        engine.requestDispatch(this);
    }

    /** Takes the next step once every holder has answered or closed: the second round on tcp, or else the end. */
    private void continueRevoking() {
        if (registration != null && !pins()) {
            closeRegistration();
            // Give the second round at least a second. A silent peer may have used up the whole timeout in the first,
            // and the peers that answered promptly must not be reset for that.
            deadlineNanos = System.nanoTime() + Math.max(deadlineNanos - System.nanoTime(), Engine.SWEEP_NANOS);
            sendRevocations();
        } else {
            holders.forEach(grants -> grants.remove(this));
            holders.clear();
            terminate();
        }
    }

    void onReleased(Grants grants) {
        if (awaitingRelease.remove(grants)) {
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
            reset(awaitingRelease, "the peer did not let go of a revoked region in time");
            return Engine.SWEEP_NANOS;
        }
        return deadlineNanos - nowNanos;
    }

    /**
     * Closes the registration if no connection has the key, so that a region which is never revoked can still be
     * garbage collected.
     */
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

    /** Has the loop reset the holders and close the registration without asking the peers. Any thread may call this. */
    void revokeNow() {
        BlockingLoopCalls.submit(engine.executor(), () -> {
            revoking = true;
            reset(holders, "an exposed region's arena was closed before its revocation had completed");
            terminate();
        });
    }

    /** Does nothing. The engine is closing the connections, and that completes any revocation in progress. */
    @Override
    protected void shutDown(long deadline) {}

    /**
     * Closes the registration and returns its pinned bytes to the budget. Any connection that still has the key is
     * reset first, as happens when the loop or the domain is closing.
     */
    @Override
    protected void terminate() {
        if (!ended) {
            ended = true;
            reset(holders, "the event loop shut down");
            finishRegistering();
            closeRegistration();
            if (pins()) {
                pinnedBudget.refund(pinnedBytes());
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
