package dev.nettyrdma.connect;

import dev.nettyrdma.channel.PathCalls;
import dev.nettyrdma.msg.MsgLink;
import dev.nettyrdma.stream.Hello;
import dev.nettyrdma.testing.Await;
import dev.nettyrdma.testing.Environment;
import io.netty.channel.Channel;
import java.net.InetSocketAddress;
import java.net.SocketException;
import java.util.function.Consumer;

/** Makes connections move, and their links break, on any machine. Those made while it is open can move even on tcp. */
public final class Rehearsal implements AutoCloseable {
    private Rehearsal() {}

    public static Rehearsal open() {
        MoveTerms.onAnyLink = true;
        return new Rehearsal();
    }

    /**
     * Moves a client to a new link, and lets no byte through until then. If no link connects, it goes
     * on where it was.
     */
    public static void move(Channel client) {
        onLoop(client, mover -> {
            ClientMover own = (ClientMover) mover;
            own.whenIdle(() -> {
                own.moves.pause();
                dial(own);
            });
        });
    }

    /** Does the same for a client that has only just connected, and pauses it at once. */
    public static void pauseAndMove(Channel client) {
        onLoop(client, mover -> {
            mover.moves.pause();
            ((ClientMover) mover).whenIdle(() -> dial((ClientMover) mover));
        });
    }

    private static void dial(ClientMover mover) {
        PathLink old = mover.connection.links().current();
        mover.dialler.start(
                old.isOnFabric() ? mover.chooser.ranked().getFirst() : null,
                null,
                Environment.PATIENCE.toNanos(),
                (joined, failure) -> {
                    if (joined != null || !old.leg.isClosed()) {
                        mover.moveTo(joined != null ? joined : old);
                    }
                });
    }

    /** Breaks the link of either end, as an error of its adapter would. */
    public static void breakLink(Channel channel) {
        onLoop(
                channel,
                mover -> ((MsgLink) mover.connection.links().current().link)
                        .breakWith(new SocketException("Connection reset: rehearsed")));
    }

    /** Tells a channel's stream of a lost link at once, as a poll does before the handlers of its turn run. */
    static void loseLinkNow(Channel channel) {
        onLoop(
                channel,
                mover -> mover.connection
                        .links()
                        .current()
                        .onDisconnect(new SocketException("Connection reset: rehearsed")));
    }

    /** Returns the private data of a join with the client's next ticket. */
    static byte[] nextJoin(Channel client, Hello hello, InetSocketAddress entrance) throws Exception {
        return Await.result(client.eventLoop()
                .submit(() -> ((ClientMover) PathCalls.moverOf(client))
                        .tickets
                        .issue(entrance)
                        .request(hello)));
    }

    private static void onLoop(Channel channel, Consumer<Mover> action) {
        Runnable task = () -> action.accept(PathCalls.moverOf(channel));
        if (channel.eventLoop().inEventLoop()) {
            task.run();
        } else {
            channel.eventLoop().submit(task).syncUninterruptibly();
        }
    }

    @Override
    public void close() {
        MoveTerms.onAnyLink = false;
    }
}
