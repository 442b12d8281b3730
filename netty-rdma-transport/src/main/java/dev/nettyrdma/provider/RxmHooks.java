package dev.nettyrdma.provider;

import dev.nettyrdma.fabric.Errno;
import dev.nettyrdma.fabric.FabricException;
import dev.nettyrdma.fabric.Library;
import dev.nettyrdma.fabric.TaggedEndpoint;
import dev.nettyrdma.fabric.TaggedQueue;
import java.net.SocketException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;

/** Keeps one rxm endpoint out of the states in which the provider crashes or stalls. */
final class RxmHooks extends PinningHooks {
    /**
     * What rxm pins for one endpoint: a pool of send buffers, a pool of receive buffers and a completion queue. If it
     * cannot pin the send buffers, its sends wait for ever instead of failing, so the room is checked in advance.
     */
    private static final long PINNED_BYTES = 36L << 20;

    /** The completion queue's share of that. It is all that stays pinned for an endpoint that has failed to start. */
    private static final long QUEUE_BYTES = 2L << 20;

    /** After leaking this many endpoints that failed to start, the process opens no more. */
    private static final int MAX_ABANDONED = 4;

    private static final long FENCE_NANOS = TimeUnit.SECONDS.toNanos(1);
    private static final AtomicInteger ABANDONED = new AtomicInteger();

    private boolean anyPeerHasLeft;

    private RxmHooks(RdmProvider provider) throws SocketException {
        super(provider, PINNED_BYTES);
    }

    /** Returns the hooks for a new endpoint, or fails if the process may open no more. */
    static RxmHooks forNewEndpoint(RdmProvider provider) throws SocketException {
        if (ABANDONED.get() >= MAX_ABANDONED) {
            throw new SocketException("rxm failed to start " + MAX_ABANDONED + " endpoints, which libfabric "
                    + Library.version() + " cannot free; raise the memlock limit, and restart this process");
        }
        return new RxmHooks(provider);
    }

    /**
     * Avoids a double free in libfabric 2.6, which frees part of an endpoint that fails to start, and would free it
     * again on close. The two excepted errors occur before that point, so the endpoint can still be closed.
     */
    @Override
    public boolean mustAbandonAfter(FabricException error) {
        if (Library.isVersion1() || error.errno() == Errno.INVALID || error.errno() == Errno.NO_DESCRIPTORS) {
            return false;
        }
        ABANDONED.incrementAndGet();
        keepCharge(QUEUE_BYTES);
        return true;
    }

    /**
     * Guesses whether rxm has run out of receive buffers. An adapter can drop a departed peer's unread messages, and
     * rxm never replaces their buffers. The symptom is a connection whose first message never arrives, after some peer
     * has left.
     */
    @Override
    public boolean mayHaveLostReceiveBuffers(boolean peerHasLeft, boolean unanswered) {
        boolean suspected = unanswered && anyPeerHasLeft;
        anyPeerHasLeft |= peerHasLeft;
        return suspected;
    }

    /**
     * Waits for the endpoint's messages to itself, because rxm crashes if one arrives in the middle of the close. Sends
     * complete in order, so this sends one more and waits up to a second for it. Other completions are discarded.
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
            // A broken endpoint delivers nothing, so there is nothing to wait for.
        }
    }

    /** Watches for the completion of the last send, and ignores all others. */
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
