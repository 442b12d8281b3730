package dev.nettyrdma.rdm;

import java.util.LinkedHashSet;
import java.util.Set;

/**
 * Another loop's reliable-datagram endpoint, and the rule that wakes it.
 *
 * <p>Before a loop sleeps it tells each peer that takes it to be awake, and then reads its queue once more. A peer rings
 * a loop that it takes to be asleep after sending, and also on being told, if the loop has missed a message.
 */
final class RdmPeer {
    final long address;
    final Set<Doorbell> links = new LinkedHashSet<>();

    /** Whether the peer would now send without ringing. */
    boolean takesUsForAwake;

    int received;
    private int sent;
    private int rungAt;
    private boolean asleep = true;
    private boolean connectFailed;

    /** A connection to the peer. */
    interface Doorbell {
        /** Wakes the peer's loop. */
        void ring();
    }

    RdmPeer(long address) {
        this.address = address;
    }

    /** Follows each try at sending: a peer must also be awake to make room, or to finish connecting. */
    void onSend(Doorbell link, boolean posted) {
        sent += posted ? 1 : 0;
        if (asleep) {
            ring(link);
        }
    }

    void onAsleep(int itsReceived) {
        asleep = true;
        // Ringing twice for the same messages would go on for ever if one had been lost with its connection.
        if (itsReceived != sent && rungAt != sent && !links.isEmpty()) {
            rungAt = sent;
            ring(links.iterator().next());
        }
    }

    private void ring(Doorbell link) {
        asleep = false;
        link.ring();
    }

    void onConnectFailed() {
        connectFailed = true;
    }

    boolean hasNeverAnswered() {
        return connectFailed && received == 0;
    }

    /** The link's control connection is up. */
    void join(Doorbell link) {
        links.add(link);
        asleep = true;
    }

    /** The last ring may have gone through this link, and be lost with it. */
    void leave(Doorbell link) {
        if (links.remove(link) && !links.isEmpty() && !asleep) {
            ring(links.iterator().next());
        }
    }
}
