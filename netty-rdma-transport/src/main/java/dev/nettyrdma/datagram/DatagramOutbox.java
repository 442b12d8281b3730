package dev.nettyrdma.datagram;

import static java.util.Objects.requireNonNull;

import dev.nettyrdma.loop.Counter;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import java.io.IOException;
import java.net.SocketException;
import java.util.LinkedHashSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Sends a port's datagrams over the path that was chosen for their recipient, and queues them while the recipient is
 * being resolved. It belongs to the port's loop.
 */
final class DatagramOutbox {
    private static final int MAX_WAITING_BYTES = 4 << 20;
    private static final int MAX_WAITING_BYTES_PER_PEER = 256 << 10;

    private final DatagramPort port;
    private final @Nullable DatagramPath verbs;

    /** The peers that are resolved, and have datagrams waiting. */
    private final Set<DatagramPeer> flushing = new LinkedHashSet<>();

    private int waitingBytes;

    DatagramOutbox(DatagramPort port, @Nullable DatagramPath verbs) {
        this.port = port;
        this.verbs = verbs;
    }

    /**
     * Sends a copy of a datagram, or queues one if the peer is not resolved. If that queue is full, the datagram is
     * dropped and counted.
     *
     * @return false if the peer is resolved but the datagram cannot be sent yet, so that the caller must try again
     */
    boolean send(DatagramPeer peer, ByteBuf payload) throws IOException {
        if (peer.state == DatagramPeer.State.READY) {
            return peer.waiting.isEmpty() && sendNow(peer, payload);
        }
        // A full queue drops the datagram. Making the caller wait would let one dead address hold up the channel's
        // datagrams to all others.
        int cost = DatagramPort.costOf(payload);
        if (waitingBytes + cost > MAX_WAITING_BYTES || peer.waitingBytes + cost > MAX_WAITING_BYTES_PER_PEER) {
            port.countDrop();
        } else {
            peer.waiting.add(Unpooled.wrappedBuffer(ByteBufUtil.getBytes(payload)));
            peer.waitingBytes += cost;
            waitingBytes += cost;
        }
        return true;
    }

    static void checkSize(ByteBuf payload, int limit, String whose) throws SocketException {
        if (payload.readableBytes() > limit) {
            throw new SocketException("Message too long: " + payload.readableBytes() + " bytes, and the MTU of " + whose
                    + " allows " + limit);
        }
    }

    private boolean sendNow(DatagramPeer peer, ByteBuf payload) throws IOException {
        boolean overVerbs = peer.hasVerbsAddress();
        if (overVerbs) {
            checkSize(payload, peer.maxPayload, "the peer");
        }
        DatagramPath path = overVerbs ? requireNonNull(verbs) : peer.udp.path();
        DatagramHeader header = new DatagramHeader(DatagramHeader.DATA, peer.source, port.id, peer.id);
        if (path.send(overVerbs ? peer.verbsAddress : peer.udp.address(), header, payload)) {
            port.count(Counter.DATAGRAMS_SENT);
            return true;
        }
        if (path.isIdle()) {
            // No send is in flight whose completion would prompt a retry, so ask for one.
            port.notifyLater();
        }
        return false;
    }

    void onResolved(DatagramPeer peer) {
        flushing.add(peer);
        port.notifyLater();
    }

    /** Sends the queued datagrams of the peers that are now resolved, as far as their paths have room. */
    void flush() {
        flushing.removeIf(this::flush);
    }

    /** Sends one peer's queued datagrams. Returns false if some must wait for room on the path. */
    private boolean flush(DatagramPeer peer) {
        while (peer.state == DatagramPeer.State.READY && !peer.waiting.isEmpty()) {
            try {
                if (!sendNow(peer, peer.waiting.element())) {
                    return false;
                }
            } catch (IOException e) {
                port.countDrop();
            }
            removeOldest(peer);
        }
        return true;
    }

    void dropWaiting(DatagramPeer peer) {
        while (!peer.waiting.isEmpty()) {
            removeOldest(peer);
            port.countDrop();
        }
        port.notifyLater();
    }

    private void removeOldest(DatagramPeer peer) {
        int cost = DatagramPort.costOf(peer.waiting.remove());
        peer.waitingBytes -= cost;
        waitingBytes -= cost;
    }

    boolean isEmpty() {
        return waitingBytes == 0;
    }
}
