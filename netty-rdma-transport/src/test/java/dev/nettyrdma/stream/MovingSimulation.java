package dev.nettyrdma.stream;

import static dev.nettyrdma.stream.SimulatedLink.require;

import java.io.IOException;
import java.net.ProtocolException;
import java.net.SocketException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;

/**
 * Two busy ends whose stream may move, with a network that does its worst. A seed decides the applications' scripts, the sizes
 * of each link and the order of all events, so that a run can be repeated with a fault at another frame.
 */
final class MovingSimulation {
    private static final int MAX_STEPS = 400_000;

    /** What happens to the link that the client is on. */
    enum Fault {
        /** Nothing, but a better one connects. */
        NONE,
        /** Frames vanish, and each end is told at a time of its own. */
        BREAK,
        /** Frames vanish, and nobody is told. */
        SILENCE
    }

    final SimulatedEnd client;
    final SimulatedEnd server;
    private final Random random;
    private final Side clientSide;
    private final Side serverSide;

    /** Whether the first link never fails and stays open, as behind a translated address. */
    private final boolean hasStandby;

    /** The broken links whose ends have yet to be told. */
    private final List<SimulatedLink> untold = new ArrayList<>();

    private boolean wantsMove;
    private long nowNanos;

    private final class Side implements Moves.Owner {
        final SimulatedEnd end;
        final Moves moves;
        int writesLeft = random.nextInt(12);

        /** 0 to stay open, 1 to end the output, 2 to close. */
        int ending = random.nextInt(3);

        int resumed;

        Side(SimulatedEnd end, boolean isClient) {
            this.end = end;
            moves = end.stream.allowMoves(isClient, this);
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
        public void onLost(IOException cause, boolean byPeer) {
            wantsMove |= end == client;
        }

        @Override
        public void onResumed(Leg leg, MoveReason reason) {
            resumed++;
            moves.offer(new byte[] {Moves.OFFER});
        }

        @Override
        public void onEnded() {}
    }

    MovingSimulation(long seed) {
        random = new Random(seed);
        client = new SimulatedEnd(randomGeometry(), 1 + random.nextInt(1 << random.nextInt(10)));
        server = new SimulatedEnd(randomGeometry(), 1 + random.nextInt(1 << random.nextInt(10)));
        SimulatedEnd.connect(client, server);
        clientSide = new Side(client, true);
        serverSide = new Side(server, false);
        hasStandby = random.nextInt(3) == 0;
    }

    private Geometry randomGeometry() {
        int small = Frame.HEADER_SIZE + Resume.SIZE + random.nextInt(8);
        int slots = Frame.MIN_SLOTS + random.nextInt(6);
        int depth = Math.min(Frame.MAX_SLOTS, slots + random.nextInt(1 << random.nextInt(6)));
        return new Geometry(small, small + 1 + random.nextInt(60), slots, depth, 1 + random.nextInt(20));
    }

    int framesSent() {
        return framesSent(client) + framesSent(server);
    }

    private static int framesSent(SimulatedEnd end) {
        return end.links.stream().mapToInt(link -> link.framesSent).sum();
    }

    int moves() {
        return clientSide.resumed;
    }

    /** Runs until nothing more can happen, with each fault striking once this many frames have been sent. */
    void run(Map<Integer, Fault> faults) {
        TreeMap<Integer, Fault> left = new TreeMap<>(faults);
        for (int steps = 0; !isFinished(); steps++) {
            require(steps < MAX_STEPS, "the stream comes to rest");
            if (!left.isEmpty() && framesSent() >= left.firstKey()) {
                strike(left.pollFirstEntry().getValue());
            }
            act(random.nextBoolean() ? clientSide : serverSide);
        }
    }

    private void strike(Fault fault) {
        SimulatedLink link = linkOf(clientSide.moves.current());
        wantsMove |= fault != Fault.BREAK;
        if (fault != Fault.NONE && !link.cut && !(hasStandby && link == client.link)) {
            link.cut = true;
            link.peer.cut = true;
            untold.addAll(fault == Fault.BREAK ? List.of(link, link.peer) : List.of());
        }
    }

    private SimulatedLink linkOf(Leg leg) {
        return client.links.stream().filter(link -> link.leg == leg).findFirst().orElseThrow();
    }

    private void act(Side side) {
        SimulatedEnd end = side.end;
        SimulatedLink link = end.links.get(Math.max(0, end.links.size() - 1 - random.nextInt(3) * random.nextInt(4)));
        link = random.nextInt(5) == 0 ? end.link : link;
        int choice = random.nextInt(100);
        if (choice < 30 && link.canReceive()) {
            link.receive();
        } else if (choice < 50 && link.canFinishSend()) {
            link.finishSend();
        } else if (choice < 60 && end.canRead()) {
            end.read(random.nextInt(2) * random.nextInt(30));
        } else if (choice < 80) {
            end.flush();
            end.stream.endTurn();
        } else if (choice < 86 && side.writesLeft > 0) {
            side.writesLeft--;
            end.write(1 + random.nextInt(1 << random.nextInt(8)), random.nextBoolean());
        } else if (choice < 88 && side.writesLeft == 0 && side.ending > 0) {
            endOutput(side);
        } else if (choice < 90) {
            end.paused = side.writesLeft > 0 && random.nextInt(3) == 0;
        } else if (choice < 92) {
            link.shortOfMemory = random.nextInt(3) == 0;
        } else if (choice < 93) {
            nowNanos += TimeUnit.SECONDS.toNanos(1);
            end.stream.tick(nowNanos);
        } else if (choice < 96 && !untold.isEmpty()) {
            tell(untold.remove(random.nextInt(untold.size())));
        } else if (choice < 99 && wantsMove) {
            move();
        }
    }

    private static void endOutput(Side side) {
        if (side.ending == 1) {
            side.end.endOutput();
        } else {
            side.end.close();
        }
        side.ending = 0;
    }

    private static void tell(SimulatedLink link) {
        if (!link.closed) {
            link.leg.onDisconnect(new SocketException("Connection reset: the device was removed"), false);
        }
    }

    /** Has the client go to its standby, or dial. A server that has ended refuses. */
    private void move() {
        wantsMove = false;
        Moves moves = clientSide.moves;
        if (!moves.isPossible()) {
            return;
        }
        if (hasStandby && moves.current() != client.link.leg && !client.link.closed && random.nextBoolean()) {
            moves.start(client.link.leg, MoveReason.LINK_LOST, true);
        } else if (serverSide.moves.isPossible()) {
            SimulatedLink near = addLink(clientSide);
            SimulatedLink far = addLink(serverSide);
            near.peer = far;
            far.peer = near;
            Hello request = near.leg.open();
            near.leg.onConnected(far.leg.open());
            far.leg.onConnected(request);
            moves.start(near.leg, MoveReason.BETTER_PATH, hasStandby);
        } else if (!moves.isLive() || linkOf(moves.current()).cut) {
            moves.giveUp(new SocketException("Connection reset: its server is gone"));
        }
    }

    private SimulatedLink addLink(Side side) {
        Geometry geometry = randomGeometry();
        SimulatedLink link = new SimulatedLink(geometry);
        link.leg = side.moves.add(link, geometry);
        side.end.links.add(link);
        return link;
    }

    private boolean isFinished() {
        if (wantsMove || !untold.isEmpty() || !isAtRest(clientSide) || !isAtRest(serverSide)) {
            return false;
        }
        int before = framesSent();
        for (SimulatedEnd end : List.of(client, server)) {
            end.stream.endTurn();
            end.flush();
            end.stream.endTurn();
        }
        if (client.stream.hasEnded() && !server.stream.hasEnded() && isAtRest(serverSide)) {
            serverSide.moves.giveUp(new SocketException("Connection reset: its client did not come back"));
        }
        return !wantsMove && framesSent() == before && isAtRest(clientSide) && isAtRest(serverSide);
    }

    private static boolean isAtRest(Side side) {
        return side.writesLeft == 0
                && side.ending == 0
                && side.end.stream.inbox().isEmpty()
                && side.end.links.stream().noneMatch(link -> link.canReceive() || link.canFinishSend());
    }

    void check() {
        for (SimulatedEnd end : List.of(client, server)) {
            SimulatedEnd peer = end.other;
            require(!(end.stream.failure() instanceof ProtocolException), "neither end breaks the protocol");
            if (end.closed) {
                // The last acknowledgement can go down with the link, which leaves a close in doubt.
                require(end.stream.hasEnded(), "a close finishes");
                continue;
            }
            require(end.stream.failure() == null, "an end that stays open sees no error");
            require(
                    end.read == (peer.outputEnded ? peer.taken : peer.written),
                    "every byte arrives, once and in order");
            require(end.stream.hasPeerFinished() == peer.outputEnded, "so does the end of the stream");
            require(peer.closed || end.stream.releasedBytes() == end.taken, "every write completes");
            long open = end.links.stream().filter(link -> !link.closed).count();
            require(
                    peer.closed || open <= (hasStandby ? 2 : 1) + abandoned(end),
                    "the links that were left are closed");
        }
        client.checkNothingLeaks();
        server.checkNothingLeaks();
    }

    /** Counts the links on which a server has never heard from its client. Their owner closes those after a while. */
    private long abandoned(SimulatedEnd end) {
        return end == server
                ? end.links.stream().filter(link -> !link.closed && link.cut).count()
                : 0;
    }
}
