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
import dev.nettyrdma.loop.MovablePoller;
import dev.nettyrdma.memory.Budget.Claim;
import dev.nettyrdma.memory.ChunkBuffer;
import dev.nettyrdma.memory.Pool;
import dev.nettyrdma.memory.RegisteredMemory;
import dev.nettyrdma.msg.Registrations;
import io.netty.buffer.ByteBuf;
import io.netty.util.ReferenceCountUtil;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.net.SocketException;
import java.util.Arrays;
import java.util.BitSet;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * A port's datagram endpoint on one provider, udp or verbs, with its own domain, completion queue, address vector and
 * registered buffers. Every datagram is copied through those buffers.
 *
 * <p>It belongs to the port's loop, except for the work that is passed to {@link #updateAddressVector}.
 */
final class DatagramPath extends MovablePoller implements CompletionQueue.Handler {
    private static final System.Logger LOGGER = System.getLogger(DatagramPath.class.getName());

    /** The size of each buffer. It holds the largest MTU, 4,096 bytes, plus the 40-byte prefix of a verbs receive. */
    private static final int SLOT_SIZE = 4160;

    /** The number of send buffers, and of receive buffers, without which a path does not open. */
    private static final int MIN_BUFFERS = 4;

    private static final int SEND_SLOTS = 64;

    /**
     * How many receives to post on a device, which drops a datagram if none is posted. udp needs only the minimum,
     * because the kernel's socket buffer holds its datagrams.
     */
    private static final int DEVICE_RECEIVES = 256;

    final DatagramEndpoint endpoint;
    final AddressVector peers;
    final int mtu;

    private final DatagramPort port;
    private final Fabric fabric;
    private final Domain domain;
    private final CompletionQueue completions;
    private final Registrations registrations;
    private final Pool pool;
    private final int prefixSize;

    /**
     * The send buffers, followed by the receive buffers. An operation's context is its buffer's index plus one. Send
     * buffers beyond the minimum are allocated on first use.
     */
    private final @Nullable ChunkBuffer[] buffers = new ChunkBuffer[SEND_SLOTS + DEVICE_RECEIVES];

    /** The send slots that are in flight. */
    private final BitSet sending = new BitSet(SEND_SLOTS);

    /** The end of the chain of address vector updates, which helper threads run one at a time. */
    private CompletableFuture<?> lastVectorUpdate = CompletableFuture.completedFuture(null);

    /** For each send slot that is in flight, how many sends were posted before its own. */
    private final long[] sendNumbers = new long[SEND_SLOTS];

    private long sends;

    private DatagramPath(
            DatagramPort port,
            Info info,
            Fabric fabric,
            Domain domain,
            CompletionQueue completions,
            AddressVector peers,
            DatagramEndpoint endpoint) {
        super(completions);
        this.port = port;
        this.fabric = fabric;
        this.domain = domain;
        this.completions = completions;
        this.peers = peers;
        this.endpoint = endpoint;
        prefixSize = info.prefixSize();
        mtu = Math.min(info.maxMessageSize(), SLOT_SIZE - prefixSize);
        registrations = new Registrations(
                domain, info.needsRegistration(), port.engine().counters());
        pool = RegisteredMemory.get().newDevicePool(new int[] {SLOT_SIZE}, port, registrations);
    }

    static DatagramPath open(DatagramPort port, Info info) throws IOException {
        DatagramPath path;
        try (Rollback rollback = new Rollback()) {
            Fabric fabric = rollback.add(Fabric.open(info.queueDepth(DEVICE_RECEIVES)));
            Domain domain = rollback.add(fabric.openDomain(info));
            CompletionQueue completions = rollback.add(domain.openCompletionQueue(2 * DEVICE_RECEIVES - 1, 0));
            AddressVector peers = rollback.add(domain.openAddressVector(SEND_SLOTS));
            DatagramEndpoint endpoint = rollback.add(domain.openDatagramEndpoint(info));
            endpoint.start(peers, completions);
            path = rollback.commit(new DatagramPath(port, info, fabric, domain, completions, peers, endpoint));
        }
        try {
            path.takeBuffers();
            path.startOn(port.engine());
            return path;
        } catch (IOException | RuntimeException e) {
            path.dispose();
            throw e;
        }
    }

    /** Starts to read the queue on the calling loop. */
    void startOn(Engine engine) throws IOException {
        registrations.countIn(engine.counters());
        attach(engine, engine.completionQueues());
        start();
    }

    /** Allocates the first send buffers, and posts as many receives as the memory budget allows. */
    private void takeBuffers() throws IOException {
        int receives = registrations.pins() ? DEVICE_RECEIVES : MIN_BUFFERS;
        for (int count = 0; count < receives; count++) {
            boolean essential = count < MIN_BUFFERS;
            ChunkBuffer buffer = pool.takeBuffer(0, essential ? Claim.ESSENTIAL : Claim.GROWTH);
            if (buffer == null) {
                break;
            }
            buffers[SEND_SLOTS + count] = buffer;
            postReceive(SEND_SLOTS + count);
            if (essential) {
                buffers[count] = pool.takeBuffer(0, Claim.ESSENTIAL);
            }
        }
        if (buffers[MIN_BUFFERS - 1] == null) {
            throw new SocketException(
                    "no registered memory is left for a datagram channel: " + registrations.explainShortage());
        }
    }

    private void postReceive(int slot) throws IOException {
        ChunkBuffer buffer = requireNonNull(buffers[slot]);
        if (!endpoint.receive(buffer.memoryAddress(), buffer.capacity(), buffer.descriptor(), slot + 1)) {
            throw new SocketException("the device refuses to post a receive");
        }
    }

    /** Copies and sends a datagram. Returns false if no send buffer is free, or the provider says to try again. */
    boolean send(long peer, DatagramHeader header, ByteBuf payload) throws FabricException {
        int slot = sending.nextClearBit(0);
        if (slot < SEND_SLOTS && buffers[slot] == null) {
            buffers[slot] = pool.takeBuffer(0, Claim.GROWTH);
        }
        ChunkBuffer buffer = slot < SEND_SLOTS ? buffers[slot] : null;
        if (buffer == null) {
            return false;
        }
        header.write(buffer.clear(), payload);
        activate();
        if (!endpoint.send(buffer.memoryAddress(), buffer.writerIndex(), buffer.descriptor(), peer, slot + 1)) {
            return false;
        }
        sending.set(slot);
        sendNumbers[slot] = sends++;
        return true;
    }

    /** Tells whether every send has completed. */
    boolean isIdle() {
        return sending.isEmpty();
    }

    /** Returns a condition that becomes true once the sends posted before this call have completed, in any order. */
    BooleanSupplier sendsSoFar() {
        long mark = sends;
        return () -> sending.stream().allMatch(slot -> sendNumbers[slot] >= mark);
    }

    /**
     * Runs an insertion or a removal on a helper thread, after all earlier ones. On verbs an insertion may have to
     * resolve the address over the network, which would block the loop.
     */
    void updateAddressVector(Runnable work) {
        lastVectorUpdate = lastVectorUpdate.whenCompleteAsync((done, error) -> work.run(), HelperThreads.EXECUTOR);
    }

    @Override
    protected int read() throws FabricException {
        return completions.read(this);
    }

    @Override
    public void onCompletion(long context, long length) {
        int slot = (int) context - 1;
        if (slot < SEND_SLOTS) {
            sending.clear(slot);
            port.notifyLater();
            return;
        }
        try {
            port.onDatagram(
                    this, requireNonNull(buffers[slot]).setIndex((int) Math.min(prefixSize, length), (int) length));
        } catch (RuntimeException e) {
            // Only this datagram is lost. Its buffer must still be posted again, and the rest of the batch be read.
            LOGGER.log(Level.ERROR, "Dropping a datagram after an unexpected exception", e);
            port.countDrop();
        }
        try {
            postReceive(slot);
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
        port.onFailure(error);
    }

    void dispose() {
        endpoint.close();
        closeQueue();
        Arrays.stream(buffers).forEach(ReferenceCountUtil::release);
        registrations.close();
        pool.disown();
        // A helper thread may still be using the address vector, so it and its parents close after the last update.
        lastVectorUpdate.whenComplete((done, error) -> {
            peers.close();
            domain.close();
            fabric.close();
        });
    }
}
