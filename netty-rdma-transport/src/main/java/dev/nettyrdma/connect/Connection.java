package dev.nettyrdma.connect;

import static java.util.Objects.requireNonNull;

import dev.nettyrdma.fabric.Endpoint;
import dev.nettyrdma.loop.Engine;
import dev.nettyrdma.loop.Participant;
import dev.nettyrdma.msg.EndpointLink;
import dev.nettyrdma.msg.LinkFactory;
import dev.nettyrdma.msg.LinkOwner;
import dev.nettyrdma.msg.LoopDomain;
import dev.nettyrdma.msg.RmaLink;
import dev.nettyrdma.provider.FabricProvider;
import dev.nettyrdma.rma.OneSidedAccess;
import dev.nettyrdma.stream.Hello;
import dev.nettyrdma.stream.Sink;
import dev.nettyrdma.stream.Stream;
import io.netty.buffer.ByteBuf;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.net.SocketException;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** A stream over a link, driven by an engine. Its owner is told when anything changes, and then asks the stream. */
public final class Connection extends Participant implements LinkOwner, OneSidedAccess.Host {
    private static final long ACCEPT_NANOS = TimeUnit.SECONDS.toNanos(30);

    private static final long MIN_TICK_NANOS = TimeUnit.MILLISECONDS.toNanos(5);
    private static final int TICKS_PER_TIMEOUT = 20;

    private final Engine engine;
    private final EndpointLink link;
    private final Stream stream;
    private final Hello hello;
    private final long openedNanos = System.nanoTime();

    private Runnable observer = () -> {};

    /** The client's hello, on the accepting side. */
    private @Nullable Hello request;

    private @Nullable InetSocketAddress localAddress;
    private @Nullable OneSidedAccess oneSided;
    private boolean peerTakesNotes;
    private boolean established;
    private boolean notifyOnTick;
    private boolean untouched;
    private long quietUntilNanos;
    private long tickNanos = Engine.SWEEP_NANOS;

    /** Takes over the endpoint, and closes it if this fails.  */
    Connection(LoopDomain domain, Endpoint endpoint, LinkFactory.Prepared links, Sink sink, int window)
            throws IOException {
        engine = domain.engine();
        link = links.open(domain, endpoint, this);
        stream = new Stream(link, sink, link.provider().geometry(), window, engine.counters());
        if (link instanceof RmaLink) {
            stream.takeNotes(note -> startOneSided().onNote(note));
        }
        Hello opened = stream.open();
        if (opened == null) {
            stream.terminate();
            throw domain.outOfMemory();
        }
        hello = opened;
        engine.enterUse();
        engine.add(this);
    }

    void connect(InetSocketAddress remote) throws IOException {
        try {
            link.connect(remote, hello);
        } catch (IOException e) {
            stream.terminate();
            throw e;
        }
    }

    void accept(Hello request) throws IOException {
        this.request = request;
        stream.probeLate();
        localAddress = link.localAddress();
        try {
            link.accept(hello.answering(request));
        } catch (IOException e) {
            stream.terminate();
            throw e;
        }
    }

    @Override
    public void onConnected(byte[] data) {
        try {
            // What comes with the acceptor's event is junk on tcp 2.6.
            Hello peer = request != null ? request : Hello.decode(data);
            peerTakesNotes = peer.takesNotes();
            stream.onConnected(peer, System.nanoTime());
        } catch (Hello.Unacceptable e) {
            stream.onDisconnect(e);
            return;
        }
        InetSocketAddress bound = link.localAddress();
        localAddress = bound != null ? bound : localAddress;
        established = true;
        engine.counters().addConnections(provider().name(), 1);
        engine.requestDispatch(this);
    }

    @Override
    public void onFrame(ByteBuf frame) {
        untouched = false;
        stream.onFrame(frame);
        engine.requestDispatch(this);
    }

    @Override
    public void onSent() {
        stream.onSent();
        engine.requestDispatch(this);
    }

    @Override
    public void onAccessed() {
        requireNonNull(oneSided).onAccessed();
    }

    @Override
    public void onDisconnect(IOException cause) {
        stream.onDisconnect(cause);
    }

    @Override
    public void onLinkClosed() {
        if (established) {
            engine.counters().addConnections(provider().name(), -1);
        }
        if (oneSided != null) {
            oneSided.onLinkClosed();
        }
        engine.remove(this);
        engine.requestDispatch(this);
    }

    @Override
    protected void dispatch() {
        engine.requestEndTurn(this);
        if (oneSided != null) {
            oneSided.dispatch();
        }
        observer.run();
    }

    @Override
    protected void endTurn() {
        untouched = false;
        stream.endTurn();
    }

    @Override
    protected long tick(long nowNanos) {
        // Among thousands of idle connections, looking into each stream would be most of the loop's work.
        if (untouched && !notifyOnTick && nowNanos - quietUntilNanos < 0) {
            return tickNanos;
        }
        if (request != null && !established && nowNanos - openedNanos > ACCEPT_NANOS) {
            stream.onDisconnect(new SocketException("Connection reset: the client did not finish connecting"));
        }
        stream.tick(nowNanos);
        untouched = true;
        quietUntilNanos = nowNanos + stream.quietNanos(nowNanos);
        if (stream.hasUnsent()) {
            engine.requestEndTurn(this);
        }
        if (notifyOnTick) {
            engine.requestDispatch(this);
        }
        return tickNanos;
    }

    @Override
    protected void shutDown(long deadlineNanos) {
        endOneSided();
        stream.close(deadlineNanos);
        engine.requestEndTurn(this);
    }

    @Override
    protected void terminate() {
        stream.terminate();
    }

    /** Sets what is called, from a turn of the loop, whenever the stream may have changed. */
    public void observe(Runnable observer) {
        this.observer = observer;
    }

    /** Has the observer called on the next turn. */
    @Override
    public void notifyLater() {
        engine.requestDispatch(this);
    }

    /** Has the observer called at least once a second, for an owner with a deadline of its own. */
    public void setNotifyOnTick(boolean notifyOnTick) {
        this.notifyOnTick = notifyOnTick;
    }

    /** Returns the connection's one-sided half, if either end has used it. */
    public @Nullable OneSidedAccess oneSided() {
        return oneSided;
    }

    /** Returns the connection's one-sided half, or says why it cannot have one. */
    public OneSidedAccess startOneSided() throws ProtocolException {
        if (!(link instanceof RmaLink rmaLink)) {
            throw provider().noOneSidedAccess();
        }
        if (!peerTakesNotes) {
            throw new ProtocolException("the peer has not offered one-sided access");
        }
        OneSidedAccess started = oneSided != null ? oneSided : new OneSidedAccess(rmaLink, this);
        oneSided = started;
        return started;
    }

    /** No more bytes will be written, and so no more transfers start. */
    public void endOneSided() {
        if (oneSided != null) {
            oneSided.endOutput();
        }
    }

    /** Whoever changes the stream must call {@link #onStreamChanged}. */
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

    /**
     * A merged write succeeds before it is sent. If a handler or a task has held the loop up, this first finds out
     * whether there still is a peer.
     */
    public void prepareToWrite() {
        if (stream.wouldStartMerging()) {
            link.pollBeforeMerging();
        }
    }

    /** Closes the stream with a FIN, or aborts it. The observer learns when it has ended. */
    public void close(boolean abort, long timeoutNanos) {
        untouched = false;
        endOneSided();
        long deadline = System.nanoTime() + timeoutNanos;
        if (abort) {
            stream.abort(deadline);
        } else {
            stream.close(deadline);
        }
        stream.endTurn();
    }

    public void setLivenessTimeout(long nanos) {
        untouched = false;
        stream.setLivenessTimeout(nanos);
        tickNanos = nanos == 0 ? Engine.SWEEP_NANOS : Math.max(MIN_TICK_NANOS, nanos / TICKS_PER_TIMEOUT);
        engine.sweepWithin(tickNanos);
    }

    /** Tells whether the handshake has succeeded, whatever has happened since. */
    public boolean isEstablished() {
        return established;
    }

    /** Tells whether the handshake is over, for better or worse. */
    public boolean hasSettled() {
        return established || stream.hasEnded();
    }

    public FabricProvider provider() {
        return link.provider();
    }

    public @Nullable InetSocketAddress localAddress() {
        return localAddress;
    }
}
