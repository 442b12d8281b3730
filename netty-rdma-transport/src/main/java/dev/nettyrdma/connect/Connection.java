package dev.nettyrdma.connect;

import dev.nettyrdma.fabric.Endpoint;
import dev.nettyrdma.loop.Counters;
import dev.nettyrdma.loop.Engine;
import dev.nettyrdma.loop.Participant;
import dev.nettyrdma.msg.LinkFactory;
import dev.nettyrdma.msg.LoopDomain;
import dev.nettyrdma.msg.MsgLink;
import dev.nettyrdma.msg.RmaLink;
import dev.nettyrdma.path.Ends;
import dev.nettyrdma.path.Tickets;
import dev.nettyrdma.provider.FabricProvider;
import dev.nettyrdma.rma.OneSidedAccess;
import dev.nettyrdma.stream.Hello;
import dev.nettyrdma.stream.Leg;
import dev.nettyrdma.stream.Sink;
import dev.nettyrdma.stream.Stream;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.net.SocketException;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * One connection, from its handshake to its close. It joins a {@link Stream}, which holds the protocol's state, to the
 * link that carries the frames, and has the {@link Engine} drive both. If both ends let the stream move, a {@link Mover}
 * finds it further links.
 *
 * <p>The owner registers an {@linkplain #setObserver observer}, which is called whenever something may have changed and
 * must ask the stream what that is. Only the loop that made the connection may use it.
 */
public final class Connection extends Participant implements OneSidedAccess.Host {
    /** How long the accepting side waits for the client to finish the handshake. */
    private static final long ACCEPT_TIMEOUT_NANOS = TimeUnit.SECONDS.toNanos(30);

    private static final long MIN_TICK_NANOS = TimeUnit.MILLISECONDS.toNanos(5);

    /** How many times the deadlines are checked within one liveness timeout. */
    private static final int TICKS_PER_TIMEOUT = 20;

    /** The channel that writes to a connection, as far as an exit of the JVM needs it. */
    public interface Writer {
        /** Tells whether it has flushed bytes that the stream has not taken. */
        boolean hasMore();

        /** Offers the stream those bytes, and completes no promise. */
        void writeMore();
    }

    private final Engine engine;
    private final ConnectionLinks links;
    private final Stream stream;
    private final Hello hello;
    private final long openedNanos = System.nanoTime();

    private Runnable observer = () -> {};

    private boolean accepting;
    private @Nullable InetSocketAddress localAddress;

    /** The address that the client's application dialled, if its request came in at another. */
    private @Nullable InetSocketAddress dialledAddress;

    private @Nullable OneSidedAccess oneSided;

    /** Whether the peer's hello offered one-sided access, whose control messages are called notes. */
    private boolean peerSupportsNotes;

    private boolean established;
    private boolean notifyOnTick;
    private boolean removed;
    private long livenessNanos;
    private volatile @Nullable Mover mover;

    /** The writer whose bytes an exit of the JVM is to deliver, or null if the exit is to be a reset. */
    private @Nullable Writer exitWriter;

    /** Whether the stream has not been used since its last tick, so that {@link #nextStreamTickNanos} still holds. */
    private boolean idleSinceTick;

    /** When the stream next needs a tick, provided that it stays idle. */
    private long nextStreamTickNanos;

    private long tickIntervalNanos = Engine.SWEEP_NANOS;

    /** Opens the link and posts its first receives. This takes over the endpoint, and closes it on failure. */
    Connection(LoopDomain domain, Endpoint endpoint, LinkFactory.Prepared prepared, Sink sink, int window)
            throws IOException {
        engine = domain.engine();
        PathLink first = new PathLink(
                this,
                domain,
                endpoint,
                prepared,
                link -> new Stream(
                                link,
                                sink,
                                link.provider().geometry(),
                                window,
                                domain.engine().counters())
                        .leg());
        links = new ConnectionLinks(first, engine.counters());
        stream = first.leg.stream();
        if (first.link instanceof RmaLink) {
            stream.setNoteHandler(note -> startOneSided().onNote(note));
        }
        Hello opened = first.leg.open();
        if (opened == null) {
            stream.terminate();
            throw domain.outOfMemory();
        }
        hello = opened;
        engine.ensureStarted();
        engine.add(this);
    }

    /**
     * Starts the client's side of the handshake. A failure closes the connection.
     *
     * @param terms how the stream may move, or null if it may not
     */
    void connect(InetSocketAddress remote, MoveTerms.@Nullable OfClient terms) throws IOException {
        PathLink first = links.current();
        first.expect(remote, data -> onAnswered(data, terms));
        try {
            first.link.connect(remote, terms == null ? hello : terms.announce(hello));
        } catch (IOException e) {
            stream.terminate();
            throw e;
        }
    }

    private void onAnswered(byte[] data, MoveTerms.@Nullable OfClient terms) {
        try {
            Hello answer = Hello.decode(data);
            if (terms != null && answer.supportsMoves()) {
                mover = new ClientMover(this, terms, Tickets.decode(data), answer.has(Hello.TCP_JOINS));
            }
            establish(answer);
        } catch (ProtocolException e) {
            stream.leg().onDisconnect(e, false);
        }
        if (terms != null && localAddress != null) {
            localAddress = terms.asTheApplicationSees(localAddress);
        }
    }

    /**
     * Starts the server's side of the handshake by answering the client's hello. A failure closes the connection.
     *
     * @param terms how the stream may move, or null if it may not
     */
    void accept(
            Hello request,
            @Nullable InetSocketAddress client,
            @Nullable InetSocketAddress dialledAddress,
            MoveTerms.@Nullable OfServer terms)
            throws IOException {
        this.dialledAddress = dialledAddress;
        accepting = true;
        stream.letPeerProbeFirst();
        PathLink first = links.current();
        // The hello comes from the request, because on tcp 2.6 the data of the FI_CONNECTED event is garbage.
        first.expect(client, data -> establish(request));
        InetSocketAddress reached = first.link.localAddress();
        localAddress = reached;
        try {
            if (terms != null && request.supportsMoves() && reached != null && MoveTerms.allows(reached)) {
                ServerMover follower = new ServerMover(this, terms, reached);
                mover = follower;
                ((MsgLink) first.link).accept(follower.announce(hello.answering(request)));
            } else {
                first.link.accept(hello.answering(request));
            }
        } catch (IOException e) {
            stream.terminate();
            throw e;
        }
    }

    private void establish(Hello peer) {
        peerSupportsNotes = peer.supportsNotes();
        stream.onConnected(peer, System.nanoTime());
        InetSocketAddress bound = links.current().link.localAddress();
        localAddress = bound != null ? bound : localAddress;
        established = true;
        links.count(1);
    }

    /** Notes that a frame has arrived. */
    void onTraffic() {
        idleSinceTick = false;
        engine.requestDispatch(this);
    }

    /** Notes that a link has connected, broken or closed, or that the stream has moved or ended. */
    void onLinkChanged() {
        if (stream.hasEnded() && !removed) {
            removed = true;
            if (established) {
                links.count(-1);
            }
            engine.remove(this);
        }
        Mover current = mover;
        if (current != null) {
            current.due = true;
        }
        onTraffic();
    }

    void onEndpointClosed(PathLink closed) {
        links.remove(closed);
        if (closed == links.current()) {
            dropOneSided();
        }
        engine.requestDispatch(this);
    }

    /** Notes that the stream has moved to this leg. */
    void onMoved(Leg leg) {
        dropOneSided();
        links.moveTo(leg);
        onLinkChanged();
    }

    /** Ends the one-sided access of a link that the stream has left. If the stream goes on, that was not in use. */
    private void dropOneSided() {
        if (oneSided != null) {
            oneSided.onEndpointClosed();
            oneSided = stream.hasEnded() ? oneSided : null;
        }
    }

    @Override
    protected void dispatch() {
        engine.requestEndTurn(this);
        if (oneSided != null) {
            oneSided.dispatch();
        }
        Mover current = mover;
        if (current != null && current.due) {
            current.dispatch();
        }
        observer.run();
    }

    @Override
    protected void endTurn() {
        idleSinceTick = false;
        if (engine.isExiting() && exitWriter != null) {
            stream.announceExit(exitWriter.hasMore());
        }
        stream.endTurn();
    }

    @Override
    protected long tick(long nowNanos) {
        Mover current = mover;
        if (current != null && established) {
            current.tick(nowNanos);
        }
        // Skip an idle stream that has no deadline due. With thousands of idle connections, ticking each stream would
        // be most of the loop's work.
        if (idleSinceTick && !notifyOnTick && nowNanos - nextStreamTickNanos < 0) {
            return tickIntervalNanos;
        }
        if (accepting && !established && nowNanos - openedNanos > ACCEPT_TIMEOUT_NANOS) {
            stream.leg()
                    .onDisconnect(new SocketException("Connection reset: the client did not finish connecting"), false);
        }
        long released = stream.releasedBytes();
        stream.tick(nowNanos);
        idleSinceTick = true;
        nextStreamTickNanos = nowNanos + stream.nanosUntilNextTick(nowNanos);
        if (stream.hasUnsent() || current != null) {
            engine.requestEndTurn(this);
        }
        if (notifyOnTick || stream.releasedBytes() != released) {
            engine.requestDispatch(this);
        }
        return tickIntervalNanos;
    }

    @Override
    protected void shutDown(long deadlineNanos) {
        endOneSided();
        stream.close(deadlineNanos);
        engine.requestEndTurn(this);
    }

    @Override
    protected void writeWithoutDispatch() {
        if (exitWriter != null && established) {
            exitWriter.writeMore();
        }
    }

    @Override
    protected boolean isReadyForExit() {
        return stream.isReadyForExit();
    }

    /** Has the peer see this writer's bytes and a clean end if the JVM exits. With null it sees a reset. */
    public void setExitWriter(@Nullable Writer writer) {
        exitWriter = writer;
    }

    @Override
    protected void fail(Throwable cause) {
        stream.reset(new IOException("Connection closed after an unexpected exception: " + cause, cause));
    }

    @Override
    protected void terminate() {
        stream.terminate();
    }

    /** Sets the callback that runs, during a turn of the loop, whenever the stream may have changed. */
    public void setObserver(Runnable observer) {
        this.observer = observer;
    }

    /** Schedules a call of the observer, in this turn of the loop or the next. */
    @Override
    public void notifyLater() {
        engine.requestDispatch(this);
    }

    /** Sets whether the observer is also called at least once a second, so that it can check deadlines of its own. */
    public void setNotifyOnTick(boolean notifyOnTick) {
        this.notifyOnTick = notifyOnTick;
    }

    /** Returns the state of one-sided access, or null if neither end has used that on this connection. */
    public @Nullable OneSidedAccess oneSided() {
        return oneSided;
    }

    /**
     * Returns the state of one-sided access, creating it on first use.
     *
     * @throws UnsupportedOperationException if the provider has no one-sided access
     * @throws ProtocolException if the peer's hello did not offer it
     */
    public OneSidedAccess startOneSided() throws ProtocolException {
        if (!(links.current().link instanceof RmaLink rmaLink)) {
            throw provider().noOneSidedAccess();
        }
        if (!peerSupportsNotes) {
            throw new ProtocolException("the peer has not offered one-sided access");
        }
        OneSidedAccess started = oneSided != null ? oneSided : new OneSidedAccess(rmaLink, this);
        oneSided = started;
        return started;
    }

    /** Stops outgoing one-sided transfers because the output is ending. See {@link OneSidedAccess#endOutput}. */
    public void endOneSided() {
        if (oneSided != null) {
            oneSided.endOutput();
        }
    }

    /**
     * Returns the stream. A caller that changes it must then call {@link #onStreamChanged}, so that the frames and
     * credits which result are sent.
     */
    @Override
    public Stream stream() {
        return stream;
    }

    @Override
    public void onStreamChanged() {
        engine.requestEndTurn(this);
        if (stream.hasUnsent()) {
            engine.endTurnSoon();
        }
    }

    /** Does what {@link #onStreamChanged} does, at less cost, after {@link Stream#writeWhole} has taken a buffer. */
    public void onSmallWrite() {
        engine.requestEndTurn(this);
        engine.onSmallWrite();
    }

    /**
     * Looks for a disconnect before a write that would start a merged frame. The promise of a merged write succeeds
     * before its bytes are sent, so if a handler or a task has kept the loop from polling, writes could otherwise go on
     * succeeding after the peer has gone. It also looks for credits before a write would stall for lack of them.
     */
    public void prepareToWrite() {
        if (stream.wouldStartMerging() || stream.isShortOfSlots()) {
            links.current().link.pollBeforeMerging(stream.isShortOfSlots());
        }
    }

    /**
     * Starts to close the stream. The observer is called when it has ended.
     *
     * @param abort true to send no FIN, so that the peer sees a reset
     * @param timeoutNanos how long to wait for the acknowledgement of the FIN or, in an abort, for the sends in flight
     */
    public void close(boolean abort, long timeoutNanos) {
        idleSinceTick = false;
        endOneSided();
        stream.letGoOfSharedBuffers();
        long deadline = System.nanoTime() + timeoutNanos;
        if (abort || !established) {
            stream.abort(deadline);
            stream.endTurn();
            return;
        }
        // The FINs of many connections would fill both ends' completion queues, and other traffic would wait behind
        // them.
        stream.inbox().discard();
        engine.pacer().runClose(() -> {
            idleSinceTick = false;
            stream.close(deadline);
            stream.endTurn();
        });
    }

    /** Sets how long the peer may be silent before the connection is reset. 0 turns the check off. */
    public void setLivenessTimeout(long nanos) {
        idleSinceTick = false;
        livenessNanos = nanos;
        stream.setLivenessTimeout(nanos);
        tickIntervalNanos = nanos == 0 ? Engine.SWEEP_NANOS : Math.max(MIN_TICK_NANOS, nanos / TICKS_PER_TIMEOUT);
        engine.sweepWithin(tickIntervalNanos);
    }

    /** Tells whether the stream has ended and every endpoint is closed too, which can be some turns later. */
    public boolean isReleased() {
        return stream.hasEnded() && links.areAllClosed();
    }

    /** Tells whether the handshake has succeeded, whatever has happened since. */
    public boolean isEstablished() {
        return established;
    }

    /** Tells whether the handshake is over, whether it succeeded or failed. */
    public boolean isHandshakeDone() {
        return established || stream.hasEnded();
    }

    /** Returns what moves the stream, or null if it cannot move. Any thread may call this. */
    public @Nullable Mover mover() {
        return mover;
    }

    /** Returns the addresses of the link that carries the stream, or null if they are unknown. Any thread may call this. */
    public @Nullable Ends ends() {
        return links.current().ends();
    }

    ConnectionLinks links() {
        return links;
    }

    Engine engine() {
        return engine;
    }

    /** Returns the liveness timeout, or 0 if there is none. */
    long livenessNanos() {
        return livenessNanos;
    }

    public Counters counters() {
        return engine.counters();
    }

    /** Any thread may call this. */
    public @Nullable String device() {
        return links.current().link.device();
    }

    public FabricProvider provider() {
        return links.current().link.provider();
    }

    public @Nullable InetSocketAddress localAddress() {
        return dialledAddress != null ? dialledAddress : localAddress;
    }
}
