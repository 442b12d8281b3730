package dev.nettyrdma.stream;

import static dev.nettyrdma.stream.SimulatedLink.require;

import com.code_intelligence.jazzer.api.FuzzedDataProvider;
import dev.nettyrdma.loop.Counter;
import dev.nettyrdma.path.AddressOffer;
import dev.nettyrdma.path.Tickets;
import io.netty.buffer.ByteBuf;
import java.io.IOException;
import java.net.ProtocolException;
import java.net.SocketException;
import java.util.concurrent.TimeUnit;

/** Jazzer's target: the peer of a movable stream, which sends anything on any of its links and shows any ticket. */
public final class MovesFuzzer implements Moves.Owner {
    private static final Geometry GEOMETRY = new Geometry(Frame.HEADER_SIZE + 40, Frame.HEADER_SIZE + 48, 4, 8, 30);
    private static final Hello PEER = new Hello(1, 1, 40, 50, 4, 200, Hello.RECEIPTS | Hello.MOVES);
    private static final int WINDOW = 60;

    private final FuzzedDataProvider data;
    private final SimulatedEnd end = new SimulatedEnd(GEOMETRY, WINDOW);
    private final boolean isClient;
    private final Moves moves;

    private MovesFuzzer(FuzzedDataProvider data) {
        this.data = data;
        isClient = data.consumeBoolean();
        moves = end.stream.allowMoves(isClient, this);
        connect(end.link);
        end.stream.onConnected(PEER, 0);
    }

    public static void fuzzerTestOneInput(FuzzedDataProvider data) {
        if (data.consumeInt(0, 9) == 0) {
            showTicket(data.consumeBytes(data.consumeInt(0, 55)));
        } else {
            new MovesFuzzer(data).run();
        }
    }

    private static void showTicket(byte[] join) {
        Tickets tickets = new Tickets();
        require(Tickets.streamIdIn(join) != tickets.streamId(), "a stream's id cannot be guessed");
        require(tickets.redeem(join, null) == null, "nor can its ticket");
        require(!tickets.issue(null).isAnsweredBy(join), "nor the answer to that");
        try {
            Tickets.decode(join).issue(null);
        } catch (ProtocolException e) {
            require(join.length < 48, "any key will do");
        }
    }

    private void run() {
        for (long seconds = 0; data.remainingBytes() > 0 && !end.stream.hasEnded(); seconds++) {
            act(end.links.get(data.consumeInt(0, end.links.size() - 1)), seconds);
            long kept =
                    end.counters.get(Counter.BYTES_RECEIVED_COPIED) + end.counters.get(Counter.BYTES_RECEIVED_IN_PLACE);
            require(end.closed || kept - end.read <= WINDOW, "no more than the window is kept");
            require(end.stream.confirmedBytes() <= end.stream.takenBytes(), "only what was sent is confirmed");
        }
        IOException failure = end.stream.failure();
        require(
                failure == null
                        || failure instanceof ProtocolException
                        || failure.getMessage().equals("lost"),
                "a bad frame is a protocol error");
        end.checkNothingLeaks();
    }

    private void act(SimulatedLink link, long seconds) {
        int choice = data.consumeInt(0, 13);
        if (choice <= 3 && !link.closed) {
            link.inject(frame(choice));
        } else if (choice == 4 && link.canFinishSend()) {
            link.finishSend();
        } else if (choice == 5 && end.canRead()) {
            ByteBuf buffer = end.stream.inbox().poll();
            end.read += buffer.readableBytes();
            buffer.release();
        } else if (choice == 6 && !end.outputEnded) {
            end.write(data.consumeInt(1, 60), data.consumeBoolean());
        } else if (choice == 7 && end.links.size() < 5) {
            SimulatedLink added = new SimulatedLink(GEOMETRY);
            added.leg = moves.add(added, GEOMETRY);
            end.links.add(added);
            connect(added);
            added.leg.onConnected(PEER);
        } else if (choice == 8 && isClient && !link.closed && moves.isPossible()) {
            moves.start(link.leg, MoveReason.SILENCE, data.consumeBoolean());
        } else if (choice == 9 && !link.closed) {
            link.leg.onDisconnect(new SocketException("lost"), data.consumeBoolean());
        } else if (choice == 10) {
            link.shortOfMemory = data.consumeBoolean();
            end.stream.tick(TimeUnit.SECONDS.toNanos(seconds));
        } else if (choice == 11 && !end.closed) {
            end.outputEnded = true;
            end.closed = true;
            end.stream.close(Long.MAX_VALUE / 2);
        } else {
            end.flush();
            end.stream.endTurn();
        }
    }

    /** Returns a resume, any other message, or a frame of the stream. */
    private byte[] frame(int kind) {
        byte[] payload = kind == 0
                ? new Resume(data.consumeInt(0, 4), data.consumeInt(-1, 130), MoveReason.SILENCE, data.consumeBoolean())
                        .encode()
                : data.consumeBytes(data.consumeInt(0, 40));
        int flags = (kind <= 1 ? Frame.ASIDE : 0) | (data.consumeInt(0, 7) == 0 ? data.consumeInt(0, 0x3FF) : 0);
        byte[] frame = BadPeerTest.frame(
                flags | data.consumeInt(0, 6) << 10, data.consumeInt(4, 20), data.consumeInt(200, 260), payload.length);
        System.arraycopy(payload, 0, frame, Frame.HEADER_SIZE, payload.length);
        return frame;
    }

    private static void connect(SimulatedLink link) {
        link.peer = new SimulatedLink(GEOMETRY);
        link.peer.closed = true; // What we send goes unchecked: this peer's grants may be lies.
        link.leg.open();
    }

    @Override
    public void onOffer(byte[] message) throws ProtocolException {
        AddressOffer offer = AddressOffer.decode(message);
        require(AddressOffer.decode(offer.encode()).equals(offer), "an offer means one thing");
    }

    @Override
    public boolean mayMove() {
        return true;
    }

    @Override
    public boolean outlives(Leg leg) {
        return true;
    }

    @Override
    public void onLost(IOException cause, boolean byPeer) {}

    @Override
    public void onResumed(Leg leg, MoveReason reason) {}

    @Override
    public void onEnded() {}
}
