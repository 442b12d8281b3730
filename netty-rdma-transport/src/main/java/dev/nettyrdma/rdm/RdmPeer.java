package dev.nettyrdma.rdm;

import java.util.LinkedHashSet;
import java.util.Set;

/**
 * A peer's reliable-datagram endpoint, and the state of the doorbell protocol with it. All links to that peer share
 * this state. The protocol lets both loops sleep without missing a message, and needs no rings while both are busy.
 *
 * <p>Before a loop sleeps, it sends a sleep notice to each peer that believes it to be awake, and then reads its queue
 * once more. The notice says how many of that peer's messages it has received. A loop rings after sending to a peer
 * that it believes to be asleep, and also when a notice shows that the peer has missed a message.
 */
final class RdmPeer {
    /** The peer's address in the endpoint's address vector. */
    final long address;

    /** The links to this peer whose control connection is up. Any of them can ring it. */
    final Set<Doorbell> links = new LinkedHashSet<>();

    /** Whether the peer would now send without ringing, and so needs a sleep notice before this loop sleeps. */
    boolean believesUsAwake;

    /** The messages received from this peer over all links, not counting sleep notices. It may wrap around. */
    int received;

    private int sent;

    /** The value of {@link #sent} when a sleep notice last caused a ring. */
    private int sentAtLastRing;

    /** Whether this loop believes the peer to be asleep. */
    private boolean asleep = true;

    private boolean connectFailed;

    /** A link to the peer, as a means of waking it. */
    interface Doorbell {
        /** Wakes the peer's loop. */
        void ring();
    }

    RdmPeer(long address) {
        this.address = address;
    }

    /**
     * Records an attempt to send, and rings if the peer is asleep. It rings even if the provider had no room, because
     * the peer must be awake to make room, or to finish the provider's own connection set-up.
     */
    void onSend(Doorbell link, boolean posted) {
        sent += posted ? 1 : 0;
        if (asleep) {
            ring(link);
        }
    }

    /** Handles the peer's sleep notice, and wakes it again if it has not received all that was sent to it. */
    void onSleepNotice(int peerReceived) {
        asleep = true;
        // Ring only once for each count. If a message was lost with its connection, the counts never match, and rings
        // and notices would alternate for ever.
        if (peerReceived != sent && sentAtLastRing != sent && !links.isEmpty()) {
            sentAtLastRing = sent;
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

    /** Adds a link whose control connection has come up. The peer's state is unknown, so it is assumed to be asleep. */
    void join(Doorbell link) {
        links.add(link);
        asleep = true;
    }

    /** Removes a closed link. The last ring may have been lost with it, so this rings again on another link. */
    void leave(Doorbell link) {
        if (links.remove(link) && !links.isEmpty() && !asleep) {
            ring(links.iterator().next());
        }
    }
}
