package dev.nettyrdma.link;

import static java.util.Objects.requireNonNull;

import dev.nettyrdma.fabric.Endpoint;
import dev.nettyrdma.fabric.Errno;
import dev.nettyrdma.fabric.FabricException;
import dev.nettyrdma.fabric.Gather;
import dev.nettyrdma.fabric.RemoteAccess;
import dev.nettyrdma.memory.Budget.Claim;
import dev.nettyrdma.memory.ChunkBuffer;
import dev.nettyrdma.memory.Pool;
import dev.nettyrdma.memory.RegisteredMemory;
import dev.nettyrdma.stream.Geometry;
import dev.nettyrdma.stream.Link;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.util.ReferenceCountUtil;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** A {@link Link} over a connected endpoint. */
final class MsgLink implements Link {
    private static final int DEPTH = Geometry.DEFAULT.queueDepth();

    /** Marks an operation as a send. The bits below it are the operation's place in its ring. */
    private static final int SEND = DEPTH;

    private final RegisteredMemory memory = RegisteredMemory.get();
    private final LoopDomain domain;
    private final Endpoint endpoint;
    private final CompletionQueues.Shared completions;
    private final LinkOwner owner;
    private final long key;

    private final Ring receives = new Ring();
    private final Ring sends = new Ring();
    private final @Nullable ByteBuf[] tails = new ByteBuf[DEPTH];

    private final SpareBuffer spare;

    private @Nullable ChunkBuffer unsentFrame;
    private long tailDescriptor;
    private boolean connected;
    private boolean closed;
    private @Nullable IOException breakage;

    /** The buffers of the operations under way, in posting order. libfabric does not promise to finish them in it. */
    private static final class Ring {
        final @Nullable ChunkBuffer[] buffers = new ChunkBuffer[DEPTH];
        int head;
        int tail;
        int finished;

        int add(@Nullable ChunkBuffer buffer) {
            int place = tail;
            buffers[place] = buffer;
            tail = (place + 1) & (DEPTH - 1);
            return place;
        }

        boolean isHeadFinished() {
            return (finished & (1 << head)) != 0;
        }

        @Nullable
        ChunkBuffer remove() {
            ChunkBuffer buffer = buffers[head];
            buffers[head] = null;
            finished &= ~(1 << head);
            head = (head + 1) & (DEPTH - 1);
            return buffer;
        }
    }

    /** Takes over the endpoint, and closes it if this fails. */
    MsgLink(LoopDomain domain, Endpoint endpoint, LinkOwner owner) throws IOException {
        this.domain = domain;
        this.endpoint = endpoint;
        this.owner = owner;
        CompletionQueues.Shared seat = null;
        try {
            seat = domain.completions.seat();
            endpoint.enable(domain.events, seat.queue);
            spare = domain.reserveSpare();
        } catch (IOException e) {
            endpoint.close();
            if (seat != null) {
                seat.leave();
            }
            throw e;
        }
        completions = seat;
        key = domain.links.add(this, endpoint.id());
        domain.eventPoller.activate();
    }

    long key() {
        return key;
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
        ChunkBuffer buffer = (ChunkBuffer) frame;
        int place = receives.add(buffer);
        if (breakage == null) {
            try {
                endpoint.receive(buffer.memoryAddress(), buffer.capacity(), buffer.descriptor(), key | place);
            } catch (FabricException e) {
                onError(e);
            }
            completions.activate();
        }
    }

    @Override
    public boolean mayLend() {
        return memory.pooled().hasRoom(Claim.OPTIONAL)
                && (!domain.registrations.pins() || memory.pinned().hasRoom(Claim.OPTIONAL));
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
        if (buffer.readableBytes() < domain.provider.inPlaceThreshold()) {
            return false;
        }
        tailDescriptor = domain.describe(buffer);
        if (tailDescriptor == Pool.Registrar.REFUSED && !domain.registrations.pins() && staysInPlace(buffer)) {
            tailDescriptor = 0;
        }
        return tailDescriptor != Pool.Registrar.REFUSED;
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
        ChunkBuffer buffer = (ChunkBuffer) frame;
        int place = sends.add(buffer);
        unsentFrame = null;
        if (breakage == null) {
            try {
                endpoint.send(buffer.memoryAddress(), buffer.writerIndex(), buffer.descriptor(), key | SEND | place);
            } catch (FabricException e) {
                onError(e);
            }
            completions.activate();
        }
    }

    @Override
    public void send(ByteBuf frame, ByteBuf tail, int index, int length) {
        ChunkBuffer buffer = (ChunkBuffer) frame;
        int place = sends.add(buffer);
        unsentFrame = null;
        tails[place] = tail.retain();
        if (breakage == null) {
            Gather pieces = domain.gather;
            pieces.clear();
            pieces.add(buffer.memoryAddress(), buffer.writerIndex(), buffer.descriptor());
            pieces.add(tail.memoryAddress() + index, length, tailDescriptor);
            try {
                endpoint.send(pieces, key | SEND | place);
            } catch (FabricException e) {
                onError(e);
            }
            completions.activate();
        }
    }

    /** Posts a one-sided operation. It takes a place in the send queue, with no frame. */
    void access(RemoteAccess operation, boolean writes) {
        long context = key | SEND | sends.add(null);
        if (breakage == null) {
            try {
                if (writes) {
                    operation.write(endpoint, context);
                } else {
                    operation.read(endpoint, context);
                }
            } catch (FabricException e) {
                onError(e);
            }
            completions.activate();
        }
    }

    void onCompletion(int operation, int length) {
        if ((operation & SEND) != 0) {
            sends.finished |= 1 << (operation - SEND);
            while (!closed && sends.isHeadFinished()) {
                releaseTail(sends.head);
                ChunkBuffer frame = sends.remove();
                if (frame == null) {
                    owner.onAccessed();
                }
                spare.releaseAny(frame);
                owner.onSent();
            }
        } else {
            requireNonNull(receives.buffers[operation]).setIndex(0, length);
            receives.finished |= 1 << operation;
            deliverFrames();
        }
    }

    /** Frames can overtake the event that says the link is up. They wait for it in the ring. */
    private void deliverFrames() {
        if (!connected) {
            domain.eventPoller.activate();
        }
        while (connected && !closed && receives.isHeadFinished()) {
            owner.onFrame(requireNonNull(receives.remove()));
        }
    }

    void onConnected(byte[] data) {
        if (!connected) {
            connected = true;
            owner.onConnected(data);
            deliverFrames();
        }
    }

    boolean isBroken() {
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

    private void onError(FabricException error) {
        breakWith(Diagnosis.ofBreak(error));
    }

    void onConnectionError(FabricException error, byte[] data) {
        IOException cause = connected ? Diagnosis.ofBreak(error) : Diagnosis.ofConnect(error, domain.provider, data);
        if (error.errno() == Errno.NO_DEVICE && connected) {
            domain.retire();
        }
        breakWith(cause);
        breakage = cause; // It says more than the cancelled receives that may have come first.
    }

    void breakWith(IOException cause) {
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
        completions.leave();
        domain.eventPoller.activate();
        for (int place = 0; place < DEPTH; place++) {
            releaseTail(place);
            spare.releaseAny(sends.buffers[place]);
            spare.releaseAny(receives.buffers[place]);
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
