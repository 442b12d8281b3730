package dev.nettyrdma.stream;

import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.loop.Counter;
import io.netty.buffer.ByteBufUtil;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import org.junit.jupiter.api.Test;

/** Frames written by hand, byte for byte as {@code docs/protocol.md} gives them. */
class BadPeerTest {
    private static final int WINDOW = 10_000;

    private SimulatedEnd end = connectedEnd(false);

    private static SimulatedEnd connectedEnd(boolean withReceipts) {
        SimulatedEnd peer = new SimulatedEnd(Geometry.DEFAULT, WINDOW);
        peer.withoutReceipts = !withReceipts;
        return new Simulation(peer, new SimulatedEnd(Geometry.DEFAULT, WINDOW)).server;
    }

    static byte[] frame(int flags, int slotLimit, int byteLimit, int length) {
        return ByteBuffer.allocate(16 + length)
                .putShort((short) flags)
                .putShort((short) slotLimit)
                .putInt(0)
                .putInt(byteLimit)
                .putInt(length)
                .array();
    }

    private static byte[] data(int length) {
        return frame(0, 8, WINDOW, length);
    }

    @Test
    void version1OnTheWire() {
        end.link.inject(ByteBufUtil.decodeHexDump("0001" + "0008" + "00000000" + "00002710" + "00000003" + "000102"));
        end.read(0);
        end.write(2, false);
        end.stream.endTurn();
        end.write(1, false);

        assertThat(end.read).isEqualTo(3);
        assertThat(end.stream.hasPeerFinished()).isTrue();
        assertThat(ByteBufUtil.hexDump(end.link.intercept()))
                .as("the reply, which leaves before the slot is posted again")
                .isEqualTo("0002" + "0008" + "00000000" + "00002713" + "00000002" + "0001");
        assertThat(ByteBufUtil.hexDump(end.link.intercept()))
                .isEqualTo("0002" + "0009" + "00000000" + "00002713" + "00000001" + "02");
    }

    @Test
    void receiptsAndTheExitNoticeOnTheWire() {
        end = connectedEnd(true);
        end.write(2, false);
        end.stream.endTurn();
        end.link.intercept();
        end.link.inject(ByteBufUtil.decodeHexDump("0444" + "0009" + "00000000" + "00002710" + "00000000"));
        end.stream.endTurn();

        assertThat(end.stream.confirmedBytes()).isEqualTo(2);
        assertThat(ByteBufUtil.hexDump(end.link.intercept()))
                .isEqualTo("0400" + "0009" + "00000000" + "00002710" + "00000000");
    }

    @Test
    void aReceiptForFramesThatWereNotSent() {
        end = connectedEnd(true);
        assertRefused("confirmed frames that were not sent", frame(0x0400, 8, WINDOW, 0));
    }

    @Test
    void anExitNoticeFromAPeerThatDidNotOfferIt() {
        assertRefused("unknown flags 0x40", frame(Frame.EXITING, 8, WINDOW, 0));
    }

    @Test
    void aShortFrame() {
        assertRefused("shorter than a header", new byte[15]);
    }

    @Test
    void aFrameThatClaimsMoreThanItHas() {
        assertRefused("not as long as its header says", Arrays.copyOf(data(100), 20));
        assertThat(end.counters.get(Counter.BYTES_RECEIVED_COPIED)).isZero();
    }

    @Test
    void anOversizedFrame() {
        assertRefused("too large for its slot", data(Geometry.DEFAULT.smallSlotSize()));
    }

    @Test
    void unknownFlags() {
        assertRefused("unknown flags 0x8000", frame(0x8000, 8, WINDOW, 0));
    }

    @Test
    void inventedSlots() {
        assertRefused("granted 33 slots", frame(0, 33, WINDOW, 0));
    }

    @Test
    void slotsTakenBack() {
        assertRefused("slots, which it cannot have", frame(0, 7, WINDOW, 0));
    }

    @Test
    void bytesTakenBack() {
        assertRefused("more than any window", frame(0, 8, WINDOW - 1, 0));
    }

    @Test
    void dataPastTheWindow() {
        assertRefused("1 bytes past its window", data(4000), data(4000), data(2001));
    }

    @Test
    void dataAfterFin() {
        assertRefused("data after its FIN", frame(Frame.FIN, 8, WINDOW, 0), data(1));
    }

    @Test
    void anAcknowledgementOfNothing() {
        assertRefused("FIN that was not sent", frame(Frame.FIN_ACK, 8, WINDOW, 0));
    }

    @Test
    void aFrameWithoutACredit() {
        byte[][] frames = new byte[9][];
        Arrays.fill(frames, data(0));
        assertRefused("without a slot credit", frames);
    }

    private void assertRefused(String reason, byte[]... frames) {
        for (byte[] frame : frames) {
            assertThat(end.stream.hasEnded()).isFalse();
            end.link.inject(frame);
        }
        assertThat(end.stream.failure()).isInstanceOf(ProtocolException.class).hasMessageContaining(reason);
        assertThat(end.link.closed).isTrue();
        assertThat(end.counters.get(Counter.CLOSES_PROTOCOL_ERROR)).isEqualTo(1);
        end.checkNothingLeaks();
    }
}
