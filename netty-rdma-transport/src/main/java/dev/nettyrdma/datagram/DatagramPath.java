package dev.nettyrdma.datagram;

import static java.util.Objects.requireNonNull;

import dev.nettyrdma.fabric.AddressVector;
import dev.nettyrdma.fabric.CompletionQueue;
import dev.nettyrdma.fabric.DatagramEndpoint;
import dev.nettyrdma.fabric.Domain;
import dev.nettyrdma.fabric.Fabric;
import dev.nettyrdma.fabric.FabricException;
import dev.nettyrdma.fabric.Info;
import dev.nettyrdma.fabric.Rollback;
import dev.nettyrdma.loop.Engine;
import dev.nettyrdma.loop.HelperThreads;
import dev.nettyrdma.loop.Poller;
import dev.nettyrdma.memory.Budget.Claim;
import dev.nettyrdma.memory.ChunkBuffer;
import dev.nettyrdma.memory.Pool;
import dev.nettyrdma.memory.RegisteredMemory;
import dev.nettyrdma.msg.Registrations;
import io.netty.buffer.ByteBuf;
import io.netty.util.ReferenceCountUtil;
import java.io.IOException;
import java.net.SocketException;
import java.util.Arrays;
import java.util.BitSet;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** A port's endpoint on one provider, with a domain and buffers of its own. */
final class DatagramPath extends Poller implements CompletionQueue.Handler {
    /** Holds the largest MTU, and the 40 bytes that verbs puts ahead of it. */
    private static final int SLOT_SIZE = 4160;

    private static final int MIN_BUFFERS = 4;
    private static final int SENDS = 64;
    /** A device drops what finds no receive. udp has the kernel's buffer behind it. */
    private static final int DEVICE_RECEIVES = 256;

    final DatagramEndpoint endpoint;
    final AddressVector peers;
    final int mtu;

    private final Owner owner;
    private final Fabric fabric;
    private final Domain domain;
    private final CompletionQueue completions;
    private final Registrations registrations;
    private final Pool pool;
    private final int prefixSize;
    /** The sends come first. An operation's context is its place here, plus one. */
    private final @Nullable ChunkBuffer[] buffers = new ChunkBuffer[SENDS + DEVICE_RECEIVES];

    private final BitSet sending = new BitSet(SENDS);
    /** The last piece of work on the address vector, which helper threads do in turn. */
    private CompletableFuture<?> vectorWork = CompletableFuture.completedFuture(null);

    private long sends;
    private long finishedSends;

    /** Is called while the queue is read, so it must not reach the application. */
    interface Owner {
        /** The buffer is valid for this call. */
        void onDatagram(DatagramPath path, ByteBuf datagram);

        void onSent();

        void onFailure(IOException error);
    }

    private DatagramPath(
            Engine engine,
            Info info,
            Owner owner,
            Fabric fabric,
            Domain domain,
            CompletionQueue completions,
            AddressVector peers,
            DatagramEndpoint endpoint) {
        super(engine, completions, engine.completionQueues());
        this.owner = owner;
        this.fabric = fabric;
        this.domain = domain;
        this.completions = completions;
        this.peers = peers;
        this.endpoint = endpoint;
        prefixSize = info.prefixSize();
        mtu = Math.min(info.maxMessageSize(), SLOT_SIZE - prefixSize);
        registrations = new Registrations(domain, info.needsRegistration(), engine.counters());
        pool = RegisteredMemory.get().newDevicePool(new int[] {SLOT_SIZE}, engine.executor(), registrations);
    }

    static DatagramPath open(Engine engine, Info info, Owner owner) throws IOException {
        DatagramPath path;
        try (Rollback rollback = new Rollback()) {
            Fabric fabric = rollback.add(Fabric.open(info.queueDepth(DEVICE_RECEIVES)));
            Domain domain = rollback.add(fabric.openDomain(info));
            CompletionQueue completions = rollback.add(domain.openCompletionQueue(2 * DEVICE_RECEIVES - 1, 0));
            AddressVector peers = rollback.add(domain.openAddressVector(SENDS));
            DatagramEndpoint endpoint = rollback.add(domain.openDatagramEndpoint(info));
            endpoint.start(peers, completions);
            path = rollback.commit(new DatagramPath(engine, info, owner, fabric, domain, completions, peers, endpoint));
        }
        try {
            path.takeBuffers();
            path.start();
            return path;
        } catch (IOException | RuntimeException e) {
            path.dispose();
            throw e;
        }
    }

    private void takeBuffers() throws IOException {
        int receives = registrations.pins() ? DEVICE_RECEIVES : MIN_BUFFERS;
        for (int count = 0; count < receives; count++) {
            boolean essential = count < MIN_BUFFERS;
            ChunkBuffer buffer = pool.takeBuffer(0, essential ? Claim.ESSENTIAL : Claim.GROWTH);
            if (buffer == null) {
                break;
            }
            buffers[SENDS + count] = buffer;
            postReceive(SENDS + count);
            if (essential) {
                buffers[count] = pool.takeBuffer(0, Claim.ESSENTIAL);
            }
        }
        if (buffers[MIN_BUFFERS - 1] == null) {
            throw new SocketException(
                    "no registered memory is left for a datagram channel: " + registrations.explainShortage());
        }
    }

    private void postReceive(int place) throws IOException {
        ChunkBuffer buffer = requireNonNull(buffers[place]);
        if (!endpoint.receive(buffer.memoryAddress(), buffer.capacity(), buffer.descriptor(), place + 1)) {
            throw new SocketException("the device refuses to post a receive");
        }
    }

    /** Copies and sends a datagram. Returns false if there is no room for it now. */
    boolean send(long peer, DatagramHeader header, ByteBuf payload) throws FabricException {
        int place = sending.nextClearBit(0);
        if (place < SENDS && buffers[place] == null) {
            buffers[place] = pool.takeBuffer(0, Claim.GROWTH);
        }
        ChunkBuffer buffer = place < SENDS ? buffers[place] : null;
        if (buffer == null) {
            return false;
        }
        header.write(buffer.clear(), payload);
        activate();
        if (!endpoint.send(buffer.memoryAddress(), buffer.writerIndex(), buffer.descriptor(), peer, place + 1)) {
            return false;
        }
        sending.set(place);
        sends++;
        return true;
    }

    boolean isIdle() {
        return sends == finishedSends;
    }

    /** Returns what tells when the sends made so far have finished. */
    BooleanSupplier sendsSoFar() {
        long mark = sends;
        return () -> finishedSends >= mark;
    }

    /** Does something with the address vector on a helper thread, since a device may have to ask the network. */
    void onVector(Runnable work) {
        vectorWork = vectorWork.whenCompleteAsync((done, error) -> work.run(), HelperThreads.EXECUTOR);
    }

    @Override
    protected int read() throws FabricException {
        return completions.read(this);
    }

    @Override
    public void onCompletion(long context, long length) {
        int place = (int) context - 1;
        if (place < SENDS) {
            sending.clear(place);
            finishedSends++;
            owner.onSent();
            return;
        }
        owner.onDatagram(
                this, requireNonNull(buffers[place]).setIndex((int) Math.min(prefixSize, length), (int) length));
        try {
            postReceive(place);
        } catch (IOException e) {
            onFailure(e);
        }
    }

    @Override
    public void onError(long context, FabricException error) {
        onFailure(error);
    }

    @Override
    protected void onFailure(IOException error) {
        owner.onFailure(error);
    }

    void dispose() {
        endpoint.close();
        close();
        Arrays.stream(buffers).forEach(ReferenceCountUtil::release);
        registrations.close();
        pool.disown();
        vectorWork.whenComplete((done, error) -> {
            peers.close();
            domain.close();
            fabric.close();
        });
    }
}
