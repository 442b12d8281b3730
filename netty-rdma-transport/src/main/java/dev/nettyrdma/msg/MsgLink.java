package dev.nettyrdma.msg;

import static java.util.Objects.requireNonNull;

import dev.nettyrdma.fabric.Endpoint;
import dev.nettyrdma.fabric.Errno;
import dev.nettyrdma.fabric.FabricException;
import dev.nettyrdma.memory.Budget.Claim;
import dev.nettyrdma.memory.ChunkBuffer;
import dev.nettyrdma.memory.Pool;
import dev.nettyrdma.memory.RegisteredMemory;
import dev.nettyrdma.memory.SpareBuffer;
import dev.nettyrdma.provider.Diagnosis;
import dev.nettyrdma.provider.FabricProvider;
import dev.nettyrdma.stream.Hello;
import dev.nettyrdma.stream.Link;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import java.io.IOException;
import java.net.InetSocketAddress;
import org.jspecify.annotations.Nullable;

/**
 * A {@link Link} over a connected endpoint of its own. It posts the stream's sends and receives, owns their buffers
 * until they complete, and reports the completions to its {@link LinkOwner} in posting order. Only the loop's thread
 * uses it.
 */
public final class MsgLink implements EndpointLink, RmaLink {
    private static final int DEPTH = OperationRing.CAPACITY;

    /** The bit of a context that marks a send or a one-sided operation. The bits below it are its place in its ring. */
    private static final int SEND = DEPTH;

    private final RegisteredMemory memory = RegisteredMemory.get();
    private final LoopDomain domain;
    private final Endpoint endpoint;
    private final CompletionQueues.SharedQueue completions;
    private final LinkOwner owner;

    /** The high bits of this link's contexts, by which the {@link LinkTable} finds it. */
    private final long key;

    private final OperationRing receives = new OperationRing();
    private final OperationRing sends = new OperationRing();

    private final Attachments attachments;

    /** A send buffer reserved for this link, so that it can send a credit or a probe however short memory is. */
    private final SpareBuffer spare;

    /** The buffer that {@link #newFrame} has handed out and that has not been sent, kept so that a close frees it. */
    private @Nullable ChunkBuffer unsentFrame;

    private boolean connected;
    private boolean closed;
    private boolean endpointClosed;

    /** Why the link broke, or null while it works. */
    private @Nullable IOException breakCause;

    /** What {@link #post} can post. */
    private enum Operation {
        RECEIVE,
        SEND,
        SEND_GATHERED,
        READ_REMOTE,
        WRITE_REMOTE
    }

    /** Makes a link and enables its endpoint. The link takes over the endpoint, and closes it if this fails. */
    public MsgLink(LoopDomain domain, Endpoint endpoint, LinkOwner owner) throws IOException {
        this.domain = domain;
        this.endpoint = endpoint;
        this.owner = owner;
        attachments = new Attachments(domain.gather);
        CompletionQueues.SharedQueue reserved = null;
        try {
            reserved = domain.completions.reserve();
            endpoint.enable(domain.events, reserved.queue);
            spare = domain.reserveSpare();
        } catch (IOException e) {
            endpoint.close();
            if (reserved != null) {
                reserved.release();
            }
            throw e;
        }
        completions = reserved;
        key = domain.links.add(this, endpoint.id());
        domain.eventPoller.activate();
    }

    long key() {
        return key;
    }

    @Override
    public @Nullable String device() {
        return domain.device();
    }

    @Override
    public FabricProvider provider() {
        return domain.provider;
    }

    @Override
    public LoopDomain domain() {
        return domain;
    }

    @Override
    public void connect(InetSocketAddress remote, Hello hello) throws FabricException {
        connect(remote, hello.encode());
    }

    /** Starts the client's side of the handshake, with the given private data. */
    public void connect(InetSocketAddress remote, byte[] data) throws FabricException {
        endpoint.connect(remote, data);
    }

    @Override
    public void accept(Hello answer) throws FabricException {
        accept(answer.encode());
    }

    /** Answers the client, with the given private data. */
    public void accept(byte[] data) throws FabricException {
        endpoint.accept(data);
    }

    @Override
    public @Nullable InetSocketAddress localAddress() {
        return endpoint.localAddress();
    }

    @Override
    public void pollBeforeMerging(boolean shortOfSlots) {
        domain.drainIfStale(shortOfSlots);
    }

    @Override
    public boolean postReceive(boolean large) {
        ChunkBuffer buffer = large
                ? domain.pool.takeBuffer(LoopDomain.LARGE, Claim.GROWTH)
                : domain.pool.takeBuffer(LoopDomain.SMALL, Claim.ESSENTIAL);
        if (buffer != null) {
            repostReceive(buffer);
        }
        return buffer != null;
    }

    @Override
    public void repostReceive(ByteBuf frame) {
        post(Operation.RECEIVE, (ChunkBuffer) frame);
    }

    @Override
    public boolean mayLend() {
        return memory.pooled().hasRoom(Claim.OPTIONAL)
                && (!domain.pinsMemory() || memory.pinned().hasRoom(Claim.OPTIONAL));
    }

    @Override
    public ByteBuf lend(ByteBuf frame, ByteBufAllocator allocator) {
        return ((ChunkBuffer) frame).lend(allocator);
    }

    @Override
    public @Nullable ByteBuf newFrame(int wantedCapacity) {
        ChunkBuffer frame =
                wantedCapacity > spare.capacity() ? domain.pool.takeBuffer(LoopDomain.LARGE, Claim.GROWTH) : null;
        frame = frame != null ? frame : spare.take();
        unsentFrame = frame != null ? frame : domain.pool.takeBuffer(LoopDomain.SMALL, Claim.GROWTH);
        return unsentFrame;
    }

    @Override
    public boolean canSendInPlace(ByteBuf buffer, boolean isReply) {
        int threshold = isReply ? domain.provider.inPlaceThresholdForReply() : domain.provider.inPlaceThreshold();
        return buffer.readableBytes() >= threshold
                && maxPieces() > 1
                && (memory.slabOf(buffer) != null || (!domain.pinsMemory() && hasStableAddress(buffer)));
    }

    @Override
    public long register(ByteBuf buffer) {
        long descriptor = domain.pinsMemory() ? domain.register(buffer) : 0;
        return descriptor == Pool.Registrar.REFUSED ? REFUSED : descriptor;
    }

    /**
     * Tells whether a buffer from another allocator will keep its memory until a send completes. It must be a pooled
     * direct buffer and not a view. Such a buffer still gives up its memory when it grows, so only the pending write
     * and this link may hold references to it.
     */
    private boolean hasStableAddress(ByteBuf buffer) {
        return buffer.hasMemoryAddress()
                && buffer.unwrap() == null
                && buffer.alloc().isDirectBufferPooled()
                && buffer.refCnt() - attachments.referencesTo(buffer) == 1;
    }

    @Override
    public int maxPieces() {
        return domain.domain().maxSendPieces();
    }

    @Override
    public void attach(ByteBuf frame, ByteBuf buffer, int index, int length, long descriptor) {
        attachments.add(sends.nextPlace(), (ChunkBuffer) frame, buffer, index, length, descriptor);
    }

    @Override
    public void send(ByteBuf frame) {
        ChunkBuffer own = (ChunkBuffer) frame;
        unsentFrame = null;
        post(attachments.finish(own) ? Operation.SEND_GATHERED : Operation.SEND, own);
    }

    @Override
    public void postOneSided(boolean writes) {
        post(writes ? Operation.WRITE_REMOTE : Operation.READ_REMOTE, null);
    }

    /**
     * Records an operation in its ring and hands it to the provider. A broken link only records it, so that
     * {@link #close} still frees its buffer. A post that fails breaks the link, which the owner learns later.
     */
    private void post(Operation operation, @Nullable ChunkBuffer buffer) {
        long context = key | (operation == Operation.RECEIVE ? receives.add(buffer) : SEND | sends.add(buffer));
        if (breakCause != null) {
            return;
        }
        try {
            switch (operation) {
                case RECEIVE ->
                    endpoint.receive(requireNonNull(buffer).address(), buffer.capacity(), buffer.descriptor(), context);
                case SEND ->
                    endpoint.send(requireNonNull(buffer).address(), buffer.writerIndex(), buffer.descriptor(), context);
                case SEND_GATHERED -> endpoint.send(domain.gather, context);
                case READ_REMOTE -> domain.remoteAccess().read(endpoint, context);
                case WRITE_REMOTE -> domain.remoteAccess().write(endpoint, context);
            }
        } catch (FabricException e) {
            breakWith(Diagnosis.ofConnectionLoss(e));
        }
        completions.activate(); // A post can complete operations without signalling the queue's descriptor.
    }

    /** Handles a successful completion. {@code operation} is the low bits of its context. */
    void onCompletion(int operation, int length) {
        if (closed) {
            return;
        }
        if ((operation & SEND) != 0) {
            sends.markFinished(operation - SEND);
            while (!closed && sends.isOldestFinished()) {
                attachments.release(sends.oldestPlace());
                ChunkBuffer frame = sends.removeOldest();
                if (frame == null) {
                    owner.onOneSidedCompleted();
                }
                spare.releaseAny(frame);
                owner.onSent();
            }
        } else {
            requireNonNull(receives.bufferAt(operation)).setIndex(0, length);
            receives.markFinished(operation);
            deliverFrames();
        }
    }

    /**
     * Hands the received frames to the owner, in order. A frame can complete before the {@code FI_CONNECTED} event has
     * been read. It then waits in the ring, and the event queue is activated to fetch that event.
     */
    private void deliverFrames() {
        if (!connected) {
            domain.eventPoller.activate();
        }
        while (connected && !closed && receives.isOldestFinished()) {
            owner.onFrame(requireNonNull(receives.removeOldest()));
        }
    }

    void onConnected(byte[] data) {
        if (!connected && !closed) {
            connected = true;
            owner.onConnected(data);
            deliverFrames();
        }
    }

    public boolean isBroken() {
        return breakCause != null;
    }

    /** Tells whether the link is neither broken nor closed, so that an error would be news. */
    boolean isWorking() {
        return breakCause == null && !closed;
    }

    void onShutdown() {
        breakWith(Diagnosis.reset());
    }

    void onError(int operation, FabricException error) {
        // A receive fails with these errors only if the message did not fit its buffer.
        boolean oversized = (operation & SEND) == 0 && (error.errno() == Errno.IO || error.errno() == Errno.TRUNCATED);
        breakWith(oversized ? Diagnosis.ofOversizedFrame(error) : Diagnosis.ofConnectionLoss(error));
    }

    void onConnectionError(FabricException error, byte[] data) {
        IOException cause =
                connected ? Diagnosis.ofConnectionLoss(error) : Diagnosis.ofConnect(error, domain.provider, data);
        if (error.errno() == Errno.NO_DEVICE && connected) {
            domain.retire();
        }
        breakWith(cause);
        // Replace any earlier cause: this event says more than the cancelled receives that can precede it.
        breakCause = cause;
    }

    /** Marks the link as broken, unless it is already. The owner is told later, so this is safe to call at any time. */
    public void breakWith(IOException cause) {
        if (isWorking()) {
            breakCause = cause;
            domain.onBroken(this);
        }
    }

    /** Tells the owner that the link has broken. The domain calls this once it has drained its queues. */
    void reportBreak() {
        if (!closed) {
            owner.onDisconnect(requireNonNull(breakCause));
        }
    }

    /**
     * Stops using the endpoint. Closing that is slow, so it is paced, unless a send is reading a buffer that the
     * application is about to get back.
     */
    @Override
    public void close() {
        closed = true;
        if (!attachments.isEmpty()) {
            closeEndpoint();
        } else {
            domain.engine().pacer().runClose(this::closeEndpoint);
        }
        owner.onLinkClosed();
    }

    /** There is no need to wait for completions, because the device touches no buffer once the endpoint is closed. */
    @Override
    public void closeEndpoint() {
        if (endpointClosed) {
            return;
        }
        endpointClosed = true;
        domain.links.remove(key, endpoint.id());
        endpoint.close();
        completions.release();
        domain.eventPoller.activate();
        for (int place = 0; place < DEPTH; place++) {
            attachments.release(place);
            spare.releaseAny(sends.bufferAt(place));
            spare.releaseAny(receives.bufferAt(place));
        }
        spare.releaseAny(unsentFrame);
        spare.close();
        owner.onEndpointClosed();
    }
}
