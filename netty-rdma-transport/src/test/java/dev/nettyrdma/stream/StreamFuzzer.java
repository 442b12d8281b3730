package dev.nettyrdma.stream;

import com.code_intelligence.jazzer.api.FuzzedDataProvider;
import dev.nettyrdma.loop.Counter;
import io.netty.buffer.ByteBuf;
import java.io.IOException;
import java.net.ProtocolException;
import java.util.concurrent.TimeUnit;

/** Jazzer's target: a peer that sends any hello and any frames, to an application that does anything meanwhile. */
public final class StreamFuzzer {
    private static final Geometry GEOMETRY = new Geometry(Frame.HEADER_SIZE + 4, Frame.HEADER_SIZE + 12, 3, 8, 6);
    private static final int WINDOW = 40;

    private StreamFuzzer() {}

    public static void fuzzerTestOneInput(FuzzedDataProvider data) {
        Hello peer = new Hello(1, 1, 20, 30, 4, 50, data.consumeBoolean() ? Hello.RECEIPTS : 0);
        if (data.consumeBoolean()) {
            byte[] hello = data.consumeBytes(data.consumeInt(0, 55));
            String rejection = Rejection.describe(hello);
            SimulatedLink.require(
                    rejection == null || rejection.matches("[ -~]+"), "no byte of the peer's reaches a log");
            try {
                peer = Hello.decode(hello);
            } catch (Hello.Unacceptable e) {
                return;
            }
        }
        SimulatedEnd end = new SimulatedEnd(GEOMETRY, WINDOW);
        end.link.peer = new SimulatedLink(GEOMETRY);
        end.link.peer.closed = true; // What we send goes unchecked: this peer's grants may be lies.
        end.link.leg.open();
        end.stream.onConnected(peer, 0);
        long held = 0;
        for (long seconds = 0; data.remainingBytes() > 0 && !end.stream.hasEnded(); seconds++) {
            act(end, data, seconds);
            if (!end.closed) {
                long arrived = end.counters.get(Counter.BYTES_RECEIVED_COPIED)
                        + end.counters.get(Counter.BYTES_RECEIVED_IN_PLACE);
                held = arrived - end.read;
            }
            SimulatedLink.require(held <= WINDOW, "a peer cannot make us keep more than the window");
        }
        IOException failure = end.stream.failure();
        SimulatedLink.require(
                failure == null || failure instanceof ProtocolException, "a bad frame is a protocol error");
        end.checkNothingLeaks();
    }

    private static void act(SimulatedEnd end, FuzzedDataProvider data, long seconds) {
        int choice = data.consumeInt(0, 12);
        if (choice == 0) {
            end.link.inject(data.consumeBytes(data.consumeInt(0, 40)));
        } else if (choice <= 3) {
            byte[] frame = BadPeerTest.frame(
                    data.consumeInt(0, Frame.KNOWN_FLAGS | Frame.EXITING) | (data.consumeInt(0, 3) << 10),
                    data.consumeInt(0, 40),
                    data.consumeInt(0, 200),
                    data.consumeInt(0, 13));
            frame[Frame.LARGE_SLOTS + 3] = data.consumeByte();
            end.link.inject(frame);
        } else if (choice == 4 && end.link.canFinishSend()) {
            end.link.finishSend();
        } else if (choice == 5 && end.canRead()) {
            ByteBuf buffer = end.stream.inbox().poll();
            end.read += buffer.readableBytes();
            buffer.release();
        } else if (choice == 6 && !end.outputEnded) {
            end.write(data.consumeInt(1, 40), data.consumeBoolean());
        } else if (choice == 7) {
            end.link.shortOfMemory = data.consumeBoolean();
            end.paused = data.consumeBoolean();
        } else if (choice == 8) {
            end.stream.tick(TimeUnit.SECONDS.toNanos(seconds));
        } else if (choice == 9 && !end.closed) {
            end.outputEnded = true;
            end.closed = data.consumeBoolean();
            if (end.closed) {
                end.stream.close(Long.MAX_VALUE / 2);
            } else {
                end.stream.shutdownOutput();
            }
        } else if (choice == 10) {
            end.stream.announceExit(data.consumeBoolean());
        } else {
            end.flush();
            end.stream.endTurn();
        }
    }
}
