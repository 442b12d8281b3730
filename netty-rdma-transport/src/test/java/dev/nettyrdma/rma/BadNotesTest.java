package dev.nettyrdma.rma;

import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.RdmaChannel;
import dev.nettyrdma.RdmaRegion;
import dev.nettyrdma.RdmaRegion.Access;
import dev.nettyrdma.RdmaRemoteRegion;
import dev.nettyrdma.msg.RawPeer;
import dev.nettyrdma.testing.Await;
import dev.nettyrdma.testing.Recorder;
import dev.nettyrdma.testing.Rig;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Peers that break the rules of one-sided access. Their notes are encoded by hand from {@code docs/protocol.md}. */
class BadNotesTest {
    private static final int LENGTH = 100_000;

    @AutoClose
    private final Rig rig = new Rig();

    private final Recorder owner = new Recorder();

    @AutoClose
    private RawPeer peer;

    /** Connects the peer, and returns the encoded descriptor of a region that is exposed to it. */
    private ByteBuf expose(Access access) throws Exception {
        CompletableFuture<RdmaChannel> child = new CompletableFuture<>();
        InetSocketAddress server = rig.listen(Rig.each(channel -> {
            channel.pipeline().addLast(owner);
            child.complete(channel);
        }));
        peer = new RawPeer(server, RawPeer.goodHello());
        Await.until(
                "the child is active",
                () -> peer.poll() && child.isDone() && child.get().isActive());
        return Await.success(child.get().expose(RdmaRegion.allocate(LENGTH, access)))
                .getNow()
                .encode(Unpooled.wrappedBuffer(new byte[RdmaRemoteRegion.ENCODED_LENGTH])
                        .clear());
    }

    private void assertCutOff(String reason) throws Exception {
        Await.until("the peer is cut off", () -> peer.poll() && peer.disconnected);
        assertThat(owner.awaitFailure()).isInstanceOf(ProtocolException.class).hasMessageContaining(reason);
        assertThat(owner.received()).isZero();
    }

    @ParameterizedTest
    @CsvSource({
        "WRITE, 32, 9, 0, 0, 0, unknown type 9",
        "WRITE, 33, 4, 0, 0, 0, a note of 33 bytes",
        "WRITE, 32, 3, 0, 0, 0, not asked to",
        "WRITE, 32, 4, 1, 0, 1, outside the regions",
        "WRITE, 32, 4, 0, 99999, 2, outside the regions",
        "WRITE, 32, 4, 0, -1, 1, outside the regions",
        "WRITE, 32, 4, 0, 0, -1, outside the regions",
        "READ, 32, 4, 0, 0, 1, outside the regions"
    })
    void aBadNoteIsAProtocolError(
            Access access, int size, int type, int grantError, long offset, int length, String reason)
            throws Exception {
        long grant = expose(access).getLong(2) + grantError;
        ByteBuffer frame = ByteBuffer.allocate(16 + size)
                .putShort((short) 0x20)
                .putShort((short) 8)
                .putInt(0)
                .putInt(1 << 20)
                .putInt(size);

        peer.send(
                frame.putInt(type).putInt(length).putLong(grant).putLong(offset).array());

        assertCutOff(reason);
    }

    @Tag("guest")
    @ParameterizedTest
    @ValueSource(ints = {16, LENGTH})
    void aWriteThatUsesUpAReceiveIsNoFrame(int length) throws Exception {
        ByteBuf region = expose(Access.WRITE);

        peer.writeWithData(region.getLong(10), region.getLong(26), length);

        assertCutOff("shorter than a header");
    }
}
