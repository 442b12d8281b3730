package dev.nettyrdma.connect;

import dev.nettyrdma.fabric.Endpoint;
import dev.nettyrdma.loop.Engine;
import dev.nettyrdma.msg.LoopDomain;
import dev.nettyrdma.path.Tickets;
import dev.nettyrdma.provider.MsgProvider;
import dev.nettyrdma.stream.Hello;
import java.io.IOException;
import java.net.ConnectException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * One dial of a client's that is to add a link to its stream. When it ends, it only wakes its {@link ClientMover}, which then
 * asks for the result. It belongs to the connection's loop.
 */
final class JoinAttempt implements EndpointOpening.Owner {
    private final ClientMover mover;
    private final MsgProvider provider;
    private final InetSocketAddress remote;
    private final long limitNanos;
    private final EndpointOpening opening;

    private OpeningQueue.@Nullable Ticket place;
    private @Nullable Future<?> timer;
    private @Nullable PathLink link;
    private @Nullable IOException failure;
    private boolean answered;

    JoinAttempt(
            ClientMover mover,
            MsgProvider provider,
            @Nullable InetAddress local,
            InetSocketAddress remote,
            long limitNanos) {
        this.mover = mover;
        this.provider = provider;
        this.remote = remote;
        this.limitNanos = limitNanos;
        InetSocketAddress source = local == null ? null : new InetSocketAddress(local, 0);
        opening = new EndpointOpening(
                mover.connection.engine(),
                provider,
                source,
                remote,
                mover.terms.settings().devices(),
                this);
    }

    /** Starts the dial. In a storm of them it waits for its turn, and the wait does not count against its limit. */
    void start() {
        Engine engine = mover.connection.engine();
        try {
            if (EndpointOpening.mayBlock(provider)) {
                checkIn(limitNanos);
                place = OpeningQueue.of(engine, mover.terms.timers()).add(remote.getAddress(), opening::start);
            } else {
                engine.pacer().run(opening::start);
            }
        } catch (IOException e) {
            onFailed(e);
        }
    }

    private void checkIn(long nanos) {
        timer = mover.schedule(this::onTimer, nanos);
    }

    private void onTimer() {
        long leftNanos = place == null ? 0 : limitNanos - place.chargedNanos();
        if (leftNanos > 0) {
            checkIn(leftNanos);
        } else if (!isDone()) {
            onFailed(new ConnectException(
                    "no answer in " + TimeUnit.NANOSECONDS.toMillis(limitNanos) + " ms; " + provider.timeoutAdvice()));
        }
    }

    @Override
    public void onOpened(LoopDomain domain, Endpoint endpoint) throws IOException {
        Mover.NewLink added = mover.addLink(domain, endpoint);
        link = added.link();
        Tickets.Ticket ticket = mover.tickets.issue(provider.usesVerbsDevice() ? remote : null);
        added.link().expect(remote, data -> onAnswered(added.link(), ticket, data));
        added.endpoint().connect(remote, ticket.request(added.hello()));
        if (timer == null) {
            checkIn(limitNanos);
        }
    }

    /** Whoever answers at that address could be another than our server, and must then get no byte of the stream. */
    private void onAnswered(PathLink joined, Tickets.Ticket ticket, byte[] data) {
        try {
            Hello answer = Hello.decode(data);
            if (!answer.has(Hello.JOIN) || !answer.supportsMoves() || !ticket.isAnsweredBy(data)) {
                throw new ProtocolException("another server than this connection's has answered");
            }
            joined.leg.onConnected(answer);
            answered = true;
        } catch (ProtocolException e) {
            onFailed(e);
        }
    }

    @Override
    public void onFailed(IOException cause) {
        failure = failure != null ? failure : cause;
        cancel();
        mover.wake();
    }

    boolean isDone() {
        return answered || failure() != null;
    }

    /** Returns why the dial has failed, or null if it has not. */
    @Nullable
    IOException failure() {
        return failure != null || link == null ? failure : link.failure();
    }

    /** Ends a dial that is done, and returns its link, or null if it has failed. */
    @Nullable
    PathLink finish() {
        PathLink joined = failure() == null ? link : null;
        link = joined == null ? link : null;
        cancel();
        return joined;
    }

    /** Abandons the dial, and closes its link. */
    void cancel() {
        opening.cancel();
        if (place != null) {
            place.cancel();
        }
        if (timer != null) {
            timer.cancel(false);
        }
        if (link != null) {
            mover.moves.drop(link.leg);
        }
    }
}
