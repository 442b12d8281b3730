package dev.nettyrdma.rdm;

import static dev.nettyrdma.rdm.RdmRig.frame;
import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.rdm.RdmRig.Client;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Checks how a server copes with what a departed peer can leave behind in rxm: wrong sources and lost buffers. */
@Tag("guest")
class RxmPeersTest {
    @AutoClose
    private final RdmRig rig = new RdmRig(RdmRig.RXM);

    RxmPeersTest() throws Exception {}

    @Test
    void aFrameCountsByItsTokenWhateverItsSource() throws Exception {
        Client owner = rig.connect();
        Client other = rig.connect();
        long token = owner.answer.token();

        other.send((token ^ (1L << 40)) | 1, frame(999, 7));
        other.send(token | 1, frame(0, 10));

        owner.child.awaitBytes(10);
        assertThat(owner.child.errors).isEmpty();
    }

    @Test
    void anUnansweredConnectRetiresAnEndpointOnlyAfterAPeerHasLeft() throws Exception {
        Client standing = rig.connect();
        rig.connectHalfWay();
        Client leaving = rig.connect();
        assertThat(leaving.answer.name()).isEqualTo(standing.answer.name());
        leaving.send(leaving.answer.token() | 1, frame(0, 1));
        leaving.child.awaitBytes(1);
        leaving.control.close();
        leaving.child.awaitFailure();

        rig.connectHalfWay();

        assertThat(rig.connect().answer.name()).isNotEqualTo(standing.answer.name());
        standing.send(standing.answer.token() | 1, frame(0, 3));
        standing.child.awaitBytes(3);
    }
}
