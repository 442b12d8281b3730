package dev.nettyrdma.datagram;

import static java.util.Objects.requireNonNull;

import dev.nettyrdma.fabric.Errno;
import dev.nettyrdma.fabric.FabricException;
import dev.nettyrdma.fabric.Info;
import dev.nettyrdma.fabric.Secrets;
import dev.nettyrdma.loop.Counter;
import dev.nettyrdma.loop.Engine;
import dev.nettyrdma.loop.Participant;
import dev.nettyrdma.provider.Diagnosis;
import dev.nettyrdma.provider.Provider;
import dev.nettyrdma.provider.Routes;
import io.netty.buffer.ByteBuf;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.net.Inet6Address;
import java.net.InetSocketAddress;
import java.net.PortUnreachableException;
import java.net.SocketException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A bound datagram address; the transport behind one {@code RdmaDatagramChannel}. It always has a udp endpoint, which
 * reserves the port number and answers peers' queries, and also a verbs endpoint if the address is on a device and the
 * channel's providers allow that.
 *
 * <p>It belongs to the loop that bound it. Other threads may only ask for its address, its provider and its payload
 * limit.
 */
public final class DatagramPort extends Participant implements DatagramPath.Owner {
    private static final System.Logger LOGGER = System.getLogger(DatagramPort.class.getName());

    /** What a queued datagram is charged on top of its payload, so that the limits bound empty datagrams too. */
    private static final int QUEUE_OVERHEAD_BYTES = 128;

    private static final int MAX_READS_PER_TICK = 256;

    final Engine engine;

    /** Tells this port from earlier ones at the same address. It is never 0, which in a header means "unknown". */
    final int id = (int) Secrets.next() | 1;

    final DatagramOutbox outbox;

    private final Owner owner;
    private final DatagramInbox inbox;

    private final DatagramPath udp;
    private final @Nullable DatagramPath verbs;
    private final DatagramResolver resolver;
    private final InetSocketAddress address;
    private final boolean ipv6;

    private boolean unreachableReported;
    private @Nullable IOException unreachable;
    private @Nullable IOException failure;

    /** The callback of {@link #close}. Once it is set, the port only finishes sending, and drops incoming data. */
    private @Nullable Runnable onClosed;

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
    }

    /** Binds the address. This does not block once {@link DatagramCatalog#prepare} is done. */
    public DatagramPort(Engine engine, List<Provider> providers, InetSocketAddress requested, Owner owner)
            throws IOException {
        this.engine = engine;
        this.owner = owner;
        inbox = new DatagramInbox(owner);
        boolean verbsOnly = DatagramCatalog.requiresVerbs(providers);
        engine.ensureStarted();
        engine.add(this);
        ArrayDeque<DatagramPath> opened = new ArrayDeque<>();
        try {
            udp = openUdp(requested);
            opened.add(udp);
            InetSocketAddress bound = requireNonNull(udp.endpoint.localAddress());
            ipv6 = bound.getAddress() instanceof Inet6Address;
            address = new InetSocketAddress(requested.getAddress(), bound.getPort());
            verbs = DatagramCatalog.allowsVerbs(providers) ? openVerbs(address, verbsOnly) : null;
            if (verbs != null) {
                opened.add(verbs);
            }
            outbox = new DatagramOutbox(this, udp, verbs);
            resolver = new DatagramResolver(this, udp, verbs, verbsOnly);
        } catch (IOException | RuntimeException e) {
            opened.forEach(DatagramPath::dispose);
            engine.remove(this);
            throw e;
        }
    }

    /** Opens the udp path. A wildcard address is bound for both IP versions if possible, and otherwise as given. */
    private DatagramPath openUdp(InetSocketAddress requested) throws IOException {
        try (Info info = DatagramCatalog.udp()) {
            InetSocketAddress dualStack = Routes.dualStack(requested);
            if (dualStack != null) {
                try {
                    return DatagramPath.open(engine, info.source(dualStack), this);
                } catch (FabricException e) {
                    if (e.errno() != Errno.ADDRESS_NOT_AVAILABLE) {
                        throw e;
                    }
                }
            }
            return DatagramPath.open(engine, info.source(requested), this);
        } catch (FabricException e) {
            throw Diagnosis.ofBind(e);
        }
    }

    /** Opens the verbs path. If that fails and the path is not required, this reports a fallback and returns null. */
    private @Nullable DatagramPath openVerbs(InetSocketAddress local, boolean required) throws IOException {
        try (Info info = DatagramCatalog.verbs(local.getAddress())) {
            return DatagramPath.open(engine, info, this);
        } catch (IOException e) {
            IOException cause = e instanceof FabricException error ? Diagnosis.ofSetUp(error) : e;
            if (required) {
                throw cause;
            }
            engine.counters().increment(DatagramCatalog.fallbackCounter());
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
        return (verbs != null ? verbs : udp).mtu - DatagramHeader.SIZE;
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

    /** Returns a peer's address in the udp socket's address family, mapping IPv4 to IPv6 for a dual-stack socket. */
    InetSocketAddress inOwnFamily(InetSocketAddress peer) throws IOException {
        if (peer.getAddress() instanceof Inet6Address == ipv6) {
            return peer;
        }
        if (!ipv6 || !address.getAddress().isAnyLocalAddress()) {
            throw new SocketException("the local address " + address + " is of the other IP version");
        }
        byte[] mapped = ByteBuffer.allocate(16)
                .putLong(0)
                .putInt(0xFFFF)
                .put(peer.getAddress().getAddress())
                .array();
        return new InetSocketAddress(Inet6Address.getByAddress(null, mapped, null), peer.getPort());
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

    @Override
    @SuppressWarnings("ReferenceEquality")
    public void onDatagram(DatagramPath path, ByteBuf datagram) {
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
        if (onClosed == null && inbox.offer(sender, payload)) {
            engine.counters().increment(Counter.DATAGRAMS_RECEIVED);
            notifyLater();
        } else {
            countDrop();
        }
    }

    void countDrop() {
        engine.counters().increment(Counter.DATAGRAMS_DROPPED);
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

    @Override
    public void onSent() {
        notifyLater();
    }

    @Override
    public void onFailure(IOException error) {
        if (failure == null) {
            failure = new SocketException(
                    "the datagram endpoint broke: " + error.getMessage() + "; check the device and the kernel's log");
        }
        notifyLater();
    }

    /** Schedules a call of {@link Owner#onChange}, in this turn of the loop or the next. */
    public void notifyLater() {
        engine.requestDispatch(this);
    }

    @Override
    protected void dispatch() {
        if (closed) {
            return;
        }
        resolver.sendPendingQueries();
        outbox.flush();
        if (onClosed == null) {
            owner.onChange();
        } else if (failure != null || outbox.isIdle() || System.nanoTime() - closeDeadlineNanos >= 0) {
            terminate();
        }
    }

    @Override
    protected long tick(long nowNanos) {
        // Read the answers that have arrived before checking deadlines, or a pause of this loop would look like the
        // peers' silence. That takes many reads, because udp returns one datagram for each.
        udp.drain(MAX_READS_PER_TICK);
        activateQueues();
        if (onClosed != null) {
            notifyLater();
        }
        return resolver.tick(nowNanos) ? DatagramResolver.RETRY_NANOS : Engine.SWEEP_NANOS;
    }

    @Override
    protected void activateQueues() {
        resolver.applyHelperResults();
        udp.activate();
        if (verbs != null) {
            verbs.activate();
        }
    }

    /**
     * Closes the port, and runs the callback once it is free. Queued datagrams are sent first, because their writes
     * have already succeeded. The wait for that is limited to the time that a query and a probe can take.
     */
    public void close(Runnable callback) {
        if (closed) {
            callback.run();
            return;
        }
        onClosed = callback;
        closeDeadlineNanos = System.nanoTime() + 2 * DatagramResolver.ANSWER_TIMEOUT_NANOS;
        activateQueues();
        dispatch();
    }

    /** Closes the port at once, unless its channel has already closed it and it is sending its last datagrams. */
    @Override
    protected void shutDown(long deadlineNanos) {
        if (onClosed == null) {
            terminate();
        }
    }

    @Override
    protected void terminate() {
        if (closed) {
            return;
        }
        closed = true;
        failure = failure != null ? failure : new SocketException("the channel's event loop has ended");
        resolver.close();
        udp.dispose();
        if (verbs != null) {
            verbs.dispose();
        }
        inbox.clear();
        engine.remove(this);
        if (onClosed != null) {
            onClosed.run();
        }
    }
}
