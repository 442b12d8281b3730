package dev.nettyrdma.provider;

import dev.nettyrdma.fabric.Errno;
import dev.nettyrdma.fabric.FabricException;
import dev.nettyrdma.fabric.Library;
import dev.nettyrdma.fabric.TaggedEndpoint;
import dev.nettyrdma.fabric.TaggedQueue;
import dev.nettyrdma.memory.Budget;
import dev.nettyrdma.memory.Budget.Claim;
import dev.nettyrdma.memory.ByteSize;
import dev.nettyrdma.memory.RegisteredMemory;
import java.net.SocketException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;

/** Keeps one rxm endpoint out of the states in which the provider crashes or stalls. */
final class RxmHooks implements RdmHooks {
    /** A pool of send buffers, one of receive buffers, and a completion queue. Without the first, sends wait for ever. */
    private static final long PINNED_BYTES = 36L << 20;

    private static final int MAX_ABANDONED = 4;
    private static final long FENCE_NANOS = TimeUnit.SECONDS.toNanos(1);
    private static final AtomicInteger ABANDONED = new AtomicInteger();

    private final Budget pinned = RegisteredMemory.get().pinned();
    private boolean released;
    private boolean anyPeerHasLeft;

    /** Counts what the endpoint will pin, until {@link #close}. */
    RxmHooks() throws SocketException {
        if (ABANDONED.get() >= MAX_ABANDONED) {
            throw new SocketException("rxm failed to start " + MAX_ABANDONED + " endpoints, which libfabric "
                    + Library.version() + " cannot free; raise the memlock limit, and restart this process");
        }
        if (!pinned.tryCharge(PINNED_BYTES, Claim.ESSENTIAL)) {
            throw new SocketException("no pinned memory is left for the " + ByteSize.format(PINNED_BYTES)
                    + " that rxm takes on each loop: " + pinned.explain());
        }
    }

    /**
     * Tells whether an endpoint that failed to start must be left open, with all that it is bound to. 2.6 has freed part of
     * it by then, and would free that again. The two errors that are let through come before that point.
     */
    @Override
    public boolean mustAbandonAfter(FabricException error) {
        if (Library.isVersion1() || error.errno() == Errno.INVALID || error.errno() == Errno.NO_DESCRIPTORS) {
            return false;
        }
        ABANDONED.incrementAndGet();
        return true;
    }

    /**
     * Follows a link's close, and tells whether the endpoint may have run out of receives. An adapter can drop a departed
     * peer's unread messages, and rxm never replaces their buffers. The sign is a connect whose first message never comes.
     */
    @Override
    public boolean mayHaveLostReceiveBuffers(boolean peerHasLeft, boolean unanswered) {
        boolean suspected = unanswered && anyPeerHasLeft;
        anyPeerHasLeft |= peerHasLeft;
        return suspected;
    }

    /**
     * Precedes the close of an endpoint that has sent to itself: rxm crashes if such a message lands in the middle of the
     * close. Sends finish in order, so one more is sent and awaited. All that finishes meanwhile is dropped.
     */
    @Override
    public void beforeCloseWithSelf(TaggedEndpoint endpoint, TaggedQueue queue, long ownAddress) {
        Fence fence = new Fence();
        long start = System.nanoTime();
        try {
            for (boolean posted = false; !fence.passed && System.nanoTime() - start < FENCE_NANOS; ) {
                posted = posted || endpoint.send(0, 0, ownAddress, Fence.TAG, Fence.CONTEXT);
                queue.read(fence);
            }
        } catch (FabricException e) {
            // A broken endpoint delivers nothing.
        }
    }

    @Override
    public void close(Runnable closeObjects) {
        closeObjects.run();
        if (!released) {
            released = true;
            pinned.refund(PINNED_BYTES);
        }
    }

    private static final class Fence implements TaggedQueue.Handler {
        static final long CONTEXT = -1;

        /** Any tag will do, since nothing reads the messages of an endpoint that is closing. */
        static final long TAG = 0;

        boolean passed;

        @Override
        public void onCompletion(long context, long length, long tag, long source) {
            passed |= context == CONTEXT;
        }

        @Override
        public void onError(long context, FabricException error) {
            passed |= context == CONTEXT;
        }
    }
}
