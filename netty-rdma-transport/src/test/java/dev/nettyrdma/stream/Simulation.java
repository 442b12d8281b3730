package dev.nettyrdma.stream;

import java.util.List;

/** Two connected ends. */
final class Simulation {
    /** Three slots of one or two bytes: the least that the protocol allows. */
    static final Geometry SMALLEST = new Geometry(Frame.HEADER_SIZE + 1, Frame.HEADER_SIZE + 2, 3, 4, 2);

    private static final int MAX_ROUNDS = 100_000;

    final SimulatedEnd client;
    final SimulatedEnd server;

    Simulation(Geometry geometry, int window) {
        this(new SimulatedEnd(geometry, window), new SimulatedEnd(geometry, window));
    }

    Simulation(SimulatedEnd client, SimulatedEnd server) {
        this.client = client;
        this.server = server;
        SimulatedEnd.connect(client, server);
    }

    List<SimulatedEnd> ends() {
        return List.of(client, server);
    }

    /** Runs events until none is possible. It fails if the ends never stop sending frames. */
    void settle() {
        ends().forEach(end -> step(end, true));
        for (int rounds = 0; isMoving(client) || isMoving(server); rounds++) {
            SimulatedLink.require(rounds < MAX_ROUNDS, "the frames come to an end");
            ends().forEach(end -> step(end, false));
        }
    }

    private static boolean isMoving(SimulatedEnd end) {
        return end.link.canReceive() || end.link.canFinishSend() || end.canRead();
    }

    /** Runs one end's events. As on an event loop, its application runs only if one of them calls for that. */
    private static void step(SimulatedEnd end, boolean changed) {
        boolean dispatch = changed || end.link.canReceive() || end.canRead();
        while (end.link.canFinishSend()) {
            dispatch |= end.link.finishSend();
        }
        while (end.link.canReceive()) {
            end.link.receive();
        }
        while (end.canRead()) {
            end.read(0);
        }
        if (dispatch) {
            end.flush();
            end.stream.endTurn();
        }
    }

    void check() {
        client.checkOutcome(server);
        server.checkOutcome(client);
        ends().forEach(SimulatedEnd::checkNothingLeaks);
    }
}
