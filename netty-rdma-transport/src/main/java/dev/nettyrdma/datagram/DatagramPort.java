package dev.nettyrdma.datagram;

import dev.nettyrdma.fabric.FabricException;
import dev.nettyrdma.fabric.Info;
import dev.nettyrdma.fabric.Secrets;
import dev.nettyrdma.loop.Counter;
import dev.nettyrdma.loop.Engine;
import dev.nettyrdma.loop.MovableParticipant;
import dev.nettyrdma.provider.Diagnosis;
import dev.nettyrdma.provider.Provider;
import dev.nettyrdma.provider.Routes;
import io.netty.buffer.ByteBuf;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.PortUnreachableException;
import java.net.SocketException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A bound datagram address; the transport behind one {@code RdmaDatagramChannel}. It always has a udp endpoint, which
 * reserves the port number and answers peers' queries, and also a verbs endpoint if the address is on a device and the
 * channel's providers allow that.
 *
 * <p>The methods declared here are for its home loop. Other threads may only ask for its address, its provider and its
 * payload limit.
 */
public final class DatagramPort extends MovableParticipant {
    private static final System.Logger LOGGER = System.getLogger(DatagramPort.class.getName());

    /** What a queued datagram is charged on top of its payload, so that the limits bound empty datagrams too. */
    private static final int QUEUE_OVERHEAD_BYTES = 128;

    private static final int MAX_READS_PER_TICK = 256;

    /** Tells this port from earlier ones at the same address. It is never 0, which in a header means "unknown". */
    final int id = (int) Secrets.next() | 1;

    final DatagramOutbox outbox;

    private final Owner owner;
    private final DatagramInbox inbox;

    /** Every path: those of udp, and then that of verbs if there is one. */
    private final List<DatagramPath> paths = new ArrayList<>();

    private final UdpPaths udp;
    private final @Nullable DatagramPath verbs;
    private final DatagramResolver resolver;
    private final InetSocketAddress address;

    private boolean unreachableReported;
    private @Nullable IOException unreachable;
    private @Nullable IOException failure;

    /** Once this is set, the port only finishes sending, and drops incoming data. */
    private boolean closing;

    private long closeDeadlineNanos;
    private boolean closed;

    /** A datagram that has arrived. */
    public record Datagram(ByteBuf content, InetSocketAddress sender) {}

    /** The port's channel. */
    public interface Owner {
        /** Returns the address that the channel is connected to, or null. Data from any other sender is dropped. */
        @Nullable
        InetSocketAddress connectedTo();

        /** Returns how many bytes may wait to be read. */
        int receiveBufferSize();

        ByteBuf allocate(int capacity);

        /** Called from a turn of the loop, whenever anything may have changed. */
        void onChange();

        /** Reports that the port has closed although nobody asked it to. */
        void onTerminated(IOException cause);
    }

    /**
     * Binds the address. This does not block once {@link DatagramCatalog#prepare} is done.
     *
     * @param hosts what udp must bind to serve the address. A wildcard can take two
     */
    public DatagramPort(
            Engine engine, List<Provider> providers, InetSocketAddress requested, List<InetAddress> hosts, Owner owner)
            throws IOException {
        this.owner = owner;
        inbox = new DatagramInbox(owner);
        boolean verbsOnly = DatagramCatalog.requiresVerbs(providers);
        settleOn(engine);
        try {
            udp = new UdpPaths(this, requested, hosts);
            paths.addAll(udp.all);
            address = udp.address;
            verbs = DatagramCatalog.allowsVerbs(providers) ? openVerbs(address, verbsOnly) : null;
            if (verbs != null) {
                paths.add(verbs);
            }
            outbox = new DatagramOutbox(this, verbs);
            resolver = new DatagramResolver(this, udp, verbs, verbsOnly);
        } catch (IOException | RuntimeException e) {
            paths.forEach(DatagramPath::dispose);
            finishClose();
            throw e;
        }
    }

    /** Opens the verbs path. If that fails and the path is not required, this reports a fallback and returns null. */
    private @Nullable DatagramPath openVerbs(InetSocketAddress local, boolean required) throws IOException {
        try (Info info = DatagramCatalog.verbs(local.getAddress())) {
            return DatagramPath.open(this, info);
        } catch (IOException e) {
            IOException cause = e instanceof FabricException error ? Diagnosis.ofSetUp(error) : e;
            if (required) {
                throw cause;
            }
            count(DatagramCatalog.fallbackCounter());
            DatagramCatalog.reportFallback("Taking datagrams on", local, cause);
            return null;
        }
    }

    public InetSocketAddress address() {
        return address;
    }

    /** Returns "verbs" if the port has a verbs path, and otherwise "udp". Single peers may use udp either way. */
    public String provider() {
        return DatagramCatalog.providerName(verbs != null);
    }

    public int maxPayload() {
        return paths.getLast().mtu - DatagramHeader.SIZE;
    }

    /**
     * Returns the address for an unbound channel to bind when it connects: the source address of the kernel's route to
     * the peer, with port 0. That address also selects the verbs device.
     */
    public static InetSocketAddress bindAddressFor(InetSocketAddress peer) throws IOException {
        return new InetSocketAddress(Routes.sourceFor(peer), 0);
    }

    /** Returns this port's address as a peer would reach it. */
    public InetSocketAddress addressTowards(InetSocketAddress peer) throws IOException {
        return address.getAddress().isAnyLocalAddress()
                ? new InetSocketAddress(Routes.sourceFor(peer), address.getPort())
                : address;
    }

    /**
     * Sends a copy of a datagram, now or once its recipient is resolved.
     *
     * @return false if there is no room for it yet. The caller should try again at the next {@link Owner#onChange}
     */
    public boolean send(InetSocketAddress recipient, ByteBuf payload) throws IOException {
        DatagramOutbox.checkSize(payload, maxPayload(), "this channel");
        return outbox.send(resolver.find(recipient), payload);
    }

    /** Returns the number of bytes that a queued datagram is charged against a queue's limit. */
    static int costOf(ByteBuf payload) {
        return payload.readableBytes() + QUEUE_OVERHEAD_BYTES;
    }

    /**
     * Reports that a peer could not be resolved. As with UDP, only a channel that is connected to it gets an exception.
     * Otherwise the port logs its first such failure.
     */
    void onUnreachable(InetSocketAddress peer, String why) {
        if (peer.equals(owner.connectedTo())) {
            unreachable = new PortUnreachableException(peer + ": " + why);
        } else if (!unreachableReported) {
            unreachableReported = true;
            LOGGER.log(
                    Level.WARNING,
                    "Dropped the datagrams to " + peer + ": " + why + ". This is logged once for " + address
                            + "; RdmaStats.datagramsDropped() counts every one.");
        }
    }

    /**
     * Takes a datagram, header included, while its queue is being read. So this must not run application code, nor keep
     * the buffer, which is posted again.
     */
    @SuppressWarnings("ReferenceEquality")
    void onDatagram(DatagramPath path, ByteBuf datagram) {
        DatagramHeader header = DatagramHeader.read(datagram);
        // A verbs name can be reused by another port, so drop what was meant for an earlier holder of this one.
        if (header == null || (path == verbs && header.receiverId() != id)) {
            countDrop();
        } else if (header.type() == DatagramHeader.DATA) {
            resolver.checkForRestart(header);
            deliver(header.sender(), datagram);
        } else {
            DatagramAnswer body = DatagramAnswer.read(datagram);
            if (body != null && header.type() == DatagramHeader.QUERY) {
                resolver.onQuery(header, body, path == verbs);
            } else if (body != null && header.type() == DatagramHeader.ANSWER) {
                resolver.onAnswer(header, body);
            } else {
                countDrop();
            }
        }
    }

    private void deliver(InetSocketAddress sender, ByteBuf payload) {
        if (!closing && inbox.offer(sender, payload)) {
            count(Counter.DATAGRAMS_RECEIVED);
            notifyLater();
        } else {
            countDrop();
        }
    }

    void countDrop() {
        count(Counter.DATAGRAMS_DROPPED);
    }

    public boolean hasInput() {
        return !inbox.isEmpty();
    }

    public @Nullable Datagram poll() {
        return inbox.poll();
    }

    /**
     * Returns and clears the error that says that the connected peer could not be reached, or null if there is none.
     */
    public @Nullable IOException pollUnreachable() {
        IOException cause = unreachable;
        unreachable = null;
        return cause;
    }

    /** Returns the error that has made the port unusable, or null if it still works. */
    public @Nullable IOException failure() {
        return failure;
    }

    void onFailure(IOException error) {
        if (failure == null) {
            failure = new SocketException(
                    "the datagram endpoint broke: " + error.getMessage() + "; check the device and the kernel's log");
        }
        notifyLater();
    }

    @Override
    protected void onArrival(Engine engine) {
        try {
            for (DatagramPath path : paths) {
                path.startOn(engine);
            }
        } catch (IOException e) {
            onFailure(e);
        }
        resolver.applyHelperResults();
        engine.sweepWithin(DatagramResolver.RETRY_NANOS);
        notifyLater();
    }

    @Override
    protected void onDeparture() {
        paths.forEach(DatagramPath::detach);
    }

    @Override
    protected void dispatch() {
        if (closed) {
            return;
        }
        resolver.sendPendingQueries();
        outbox.flush();
        if (!closing) {
            owner.onChange();
        } else if (failure != null || hasSentAll() || System.nanoTime() - closeDeadlineNanos >= 0) {
            terminate();
        }
    }

    private boolean hasSentAll() {
        return outbox.isEmpty() && paths.stream().allMatch(DatagramPath::isIdle);
    }

    @Override
    protected long tick(long nowNanos) {
        // Read the answers that have arrived before checking deadlines, or a pause of this loop would look like the
        // peers' silence. That takes many reads, because udp returns one datagram for each.
        udp.all.forEach(path -> path.drain(MAX_READS_PER_TICK));
        activateQueues();
        if (closing) {
            notifyLater();
        }
        return resolver.tick(nowNanos) ? DatagramResolver.RETRY_NANOS : Engine.SWEEP_NANOS;
    }

    @Override
    protected void activateQueues() {
        resolver.applyHelperResults();
        paths.forEach(DatagramPath::activate);
    }

    /**
     * Starts to close. Queued datagrams are sent first, because their writes have already succeeded. The wait for that is
     * limited to the time that a query and a probe can take.
     */
    @Override
    protected void beginClose() {
        closing = true;
        closeDeadlineNanos = System.nanoTime() + 2 * DatagramResolver.ANSWER_TIMEOUT_NANOS;
        activateQueues();
        dispatch();
    }

    @Override
    protected void terminate() {
        if (closed) {
            return;
        }
        closed = true;
        boolean unasked = !closing && isHere();
        resolver.close();
        paths.forEach(DatagramPath::dispose);
        inbox.clear();
        finishClose();
        if (unasked) {
            owner.onTerminated(new SocketException("The datagram channel on " + address
                    + " has closed after an unexpected exception, which was logged"));
        }
    }
}
