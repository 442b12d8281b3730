package dev.nettyrdma.rdm;

import static dev.nettyrdma.rdm.RdmRig.HELLO;
import static dev.nettyrdma.rdm.RdmRig.frame;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.fabric.Library;
import dev.nettyrdma.msg.RawPeer;
import dev.nettyrdma.rdm.RdmRig.Client;
import dev.nettyrdma.stream.Hello;
import dev.nettyrdma.stream.Rejection;
import java.net.ProtocolException;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** Peers on shm that send what they must not. */
class BadRdmPeersTest {
    @AutoClose
    private final RdmRig rig = new RdmRig(RdmRig.SHM);

    BadRdmPeersTest() throws Exception {}

    @Test
    void aFrameCountsOnlyWithItsConnectionsTokenAndFromItsPeer() throws Exception {
        Client owner = rig.connect();
        Client thief = rig.connect();
        long token = owner.answer.token();

        thief.send(token | 1, frame(999, 7));
        owner.send((token ^ (1L << 40)) | 1, frame(999, 7));
        owner.send(Long.MIN_VALUE | 0xFFFFF01, frame(999, 7));
        owner.send(token | 2, frame(10, 5));
        owner.send(token | 1, frame(0, 10));

        owner.child.awaitBytes(15);
        assertThat(thief.child.received()).isZero();
        assertThat(owner.child.errors).isEmpty();
    }

    @Test
    void aNumberOutOfSequenceClosesThatConnectionAlone() throws Exception {
        Client bad = rig.connect();
        Client good = rig.connect();

        bad.send(bad.answer.token() | 100, frame(0, 1));
        good.send(good.answer.token() | 1, frame(0, 3));

        assertThat(bad.child.awaitFailure())
                .isInstanceOf(ProtocolException.class)
                .hasMessageContaining("out of sequence");
        good.child.awaitBytes(3);
    }

    @Test
    void anOfferThatCannotBeUsedIsRejectedWithItsReason() throws Exception {
        byte[] name = rig.connect().resources.name;
        int version = Library.versionCode();
        long token = Tags.newToken(0);
        Map<byte[], String> reasons = Map.of(
                new Offer(RdmRig.SHM, version + 1, token, name).encodeAfter(HELLO), "cannot reach it",
                new Offer(RdmRig.SHM, version, token, "../../etc/passwd\0".getBytes(US_ASCII)).encodeAfter(HELLO),
                        "cannot reach it",
                new Offer(RdmRig.SHM, version, token, new byte[0]).encodeAfter(HELLO), "cannot reach it",
                new Offer(RdmRig.RXM, version, token, name).encodeAfter(HELLO), "does not list",
                HELLO.encode(), "does not list",
                new Offer(RdmRig.SHM, version, 1, name).encodeAfter(HELLO), "could not read",
                HELLO.with(Hello.HAS_OFFER).encode(), "could not read");

        for (Map.Entry<byte[], String> entry : reasons.entrySet()) {
            try (RawPeer peer = new RawPeer(RdmRig.SHM, rig.server, entry.getKey())) {
                assertThat(Rejection.describe(peer.answer)).contains(entry.getValue());
            }
        }
        assertThat(rig.children).hasSize(1);
    }
}
