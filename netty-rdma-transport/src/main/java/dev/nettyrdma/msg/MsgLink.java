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
import io.netty.util.ReferenceCountUtil;
import java.io.IOException;
import java.net.InetSocketAddress;
import org.jspecify.annotations.Nullable;

/** A {@link Link} over a connected endpoint. */
public final class MsgLink implements EndpointLink, RmaLink {
    private static final int DEPTH = OperationRing.CAPACITY;

    /** Marks an operation as a send. The bits below it are the operation's place in its ring. */
    private static final int SEND = DEPTH;

    private final RegisteredMemory memory = RegisteredMemory.get();
    private final LoopDomain domain;
    private final Endpoint endpoint;
    private final CompletionQueues.Shared completions;
    private final LinkOwner owner;
    private final long key;

    private final OperationRing receives = new OperationRing();
    private final OperationRing sends = new OperationRing();
    private final @Nullable ByteBuf[] tails = new ByteBuf[DEPTH];

    private final SpareBuffer spare;

    private @Nullable ChunkBuffer unsentFrame;

    private boolean connected;
    private boolean closed;
    private @Nullable IOException breakage;

    /** What {@link #post} can post. */
    private enum Operation {
        RECEIVE,
        SEND,
        SEND_GATHERED,
        READ_REMOTE,
        WRITE_REMOTE
    }

    /** Takes over the endpoint, and closes it if this fails. */
    public MsgLink(LoopDomain domain, Endpoint endpoint, LinkOwner owner) throws IOException {
        this.domain = domain;
        this.endpoint = endpoint;
        this.owner = owner;
        CompletionQueues.Shared reserved = null;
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
    public void pollBeforeMerging() {
        domain.drainIfStale();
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
    public boolean canSendInPlace(ByteBuf buffer) {
        return buffer.readableBytes() >= domain.provider.inPlaceThreshold()
                && (memory.slabOf(buffer) != null || (!domain.pinsMemory() && staysInPlace(buffer)));
    }

    @Override
    public long register(ByteBuf buffer) {
        long descriptor = domain.pinsMemory() ? domain.register(buffer) : 0;
        return descriptor == Pool.Registrar.REFUSED ? REFUSED : descriptor;
    }

    /** Another pool's buffer gives its memory up when it grows, so nobody but the write and this link may hold it. */
    @SuppressWarnings("ReferenceEquality")
    private boolean staysInPlace(ByteBuf buffer) {
        if (!buffer.hasMemoryAddress()
                || buffer.unwrap() != null
                || !buffer.alloc().isDirectBufferPooled()) {
            return false;
        }
        int holders = buffer.refCnt();
        for (ByteBuf tail : tails) {
            holders -= tail == buffer ? 1 : 0;
        }
        return holders == 1;
    }

    @Override
    public void send(ByteBuf frame) {
        unsentFrame = null;
        post(Operation.SEND, (ChunkBuffer) frame);
    }

    @Override
    public void send(ByteBuf frame, ByteBuf tail, int index, int length, long descriptor) {
        ChunkBuffer head = (ChunkBuffer) frame;
        tails[sends.nextPlace()] = tail.retain();
        unsentFrame = null;
        domain.gather.clear();
        domain.gather.add(head.memoryAddress(), head.writerIndex(), head.descriptor());
        domain.gather.add(tail.memoryAddress() + index, length, descriptor);
        post(Operation.SEND_GATHERED, head);
    }

    @Override
    public void access(boolean writes) {
        post(writes ? Operation.WRITE_REMOTE : Operation.READ_REMOTE, null);
    }

    /**
     * Records an operation in its ring and hands it to the provider. A broken link only records it, so that {@link #close}
     * still frees its buffer. A post that fails breaks the link, which the owner learns later.
     */
    private void post(Operation operation, @Nullable ChunkBuffer buffer) {
        long context = key | (operation == Operation.RECEIVE ? receives.add(buffer) : SEND | sends.add(buffer));
        if (breakage != null) {
            return;
        }
        try {
            switch (operation) {
                case RECEIVE ->
                    endpoint.receive(
                            requireNonNull(buffer).memoryAddress(), buffer.capacity(), buffer.descriptor(), context);
                case SEND ->
                    endpoint.send(
                            requireNonNull(buffer).memoryAddress(), buffer.writerIndex(), buffer.descriptor(), context);
                case SEND_GATHERED -> endpoint.send(domain.gather, context);
                case READ_REMOTE -> domain.remoteAccess().read(endpoint, context);
                case WRITE_REMOTE -> domain.remoteAccess().write(endpoint, context);
            }
        } catch (FabricException e) {
            breakWith(Diagnosis.ofBreak(e));
        }
        completions.activate(); // A post can complete operations without signalling the queue's descriptor.
    }

    void onCompletion(int operation, int length) {
        if ((operation & SEND) != 0) {
            sends.markFinished(operation - SEND);
            while (!closed && sends.isOldestFinished()) {
                releaseTail(sends.oldestPlace());
                ChunkBuffer frame = sends.removeOldest();
                if (frame == null) {
                    owner.onAccessed();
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

    /** Frames can overtake the event that says the link is up. They wait for it in the ring. */
    private void deliverFrames() {
        if (!connected) {
            domain.eventPoller.activate();
        }
        while (connected && !closed && receives.isOldestFinished()) {
            owner.onFrame(requireNonNull(receives.removeOldest()));
        }
    }

    void onConnected(byte[] data) {
        if (!connected) {
            connected = true;
            owner.onConnected(data);
            deliverFrames();
        }
    }

    public boolean isBroken() {
        return breakage != null;
    }

    void onShutdown() {
        breakWith(Diagnosis.reset());
    }

    void onError(int operation, FabricException error) {
        // A device fails a receive of its own accord only if the message does not fit.
        boolean oversized = (operation & SEND) == 0 && (error.errno() == Errno.IO || error.errno() == Errno.TRUNCATED);
        breakWith(oversized ? Diagnosis.ofOversizedFrame(error) : Diagnosis.ofBreak(error));
    }

    void onConnectionError(FabricException error, byte[] data) {
        IOException cause = connected ? Diagnosis.ofBreak(error) : Diagnosis.ofConnect(error, domain.provider, data);
        if (error.errno() == Errno.NO_DEVICE && connected) {
            domain.retire();
        }
        breakWith(cause);
        breakage = cause; // It says more than the cancelled receives that may have come first.
    }

    public void breakWith(IOException cause) {
        if (breakage == null) {
            breakage = cause;
            domain.onBroken(this);
        }
    }

    /** The queues have been drained since the link broke. */
    void reportBreak() {
        if (!closed) {
            owner.onDisconnect(requireNonNull(breakage));
        }
    }

    /** Once the endpoint is closed the device is done with every buffer, whether or not completions follow. */
    @Override
    public void close() {
        closed = true;
        domain.links.remove(key, endpoint.id());
        endpoint.close();
        completions.release();
        domain.eventPoller.activate();
        for (int place = 0; place < DEPTH; place++) {
            releaseTail(place);
            spare.releaseAny(sends.bufferAt(place));
            spare.releaseAny(receives.bufferAt(place));
        }
        spare.releaseAny(unsentFrame);
        spare.close();
        owner.onLinkClosed();
    }

    private void releaseTail(int place) {
        ByteBuf tail = tails[place];
        if (tail != null) {
            tails[place] = null;
            ReferenceCountUtil.safeRelease(tail); // An application that released too often must not stop the loop.
        }
    }
}
