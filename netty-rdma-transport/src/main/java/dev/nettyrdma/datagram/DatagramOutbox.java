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

/** Sends a port's datagrams over the path that their recipient has, and keeps them while that is being found. */
final class DatagramOutbox {
    private static final int MAX_WAITING_BYTES = 4 << 20;
    private static final int MAX_WAITING_BYTES_PER_PEER = 256 << 10;

    private final DatagramPort port;
    private final DatagramPath udp;
    private final @Nullable DatagramPath verbs;

    /** The peers that are resolved, and have datagrams waiting. */
    private final Set<DatagramPeer> flushing = new LinkedHashSet<>();

    private int waitingBytes;

    DatagramOutbox(DatagramPort port, DatagramPath udp, @Nullable DatagramPath verbs) {
        this.port = port;
        this.udp = udp;
        this.verbs = verbs;
    }

    /** Copies a datagram, to send now or once the peer is resolved. Returns false if there is no room for it yet. */
    boolean send(DatagramPeer peer, ByteBuf payload) throws IOException {
        if (peer.state == DatagramPeer.State.READY) {
            return peer.waiting.isEmpty() && sendNow(peer, payload);
        }
        // Waiting for room would let one dead address hold up the datagrams to all others.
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
        DatagramPath path = overVerbs ? requireNonNull(verbs) : udp;
        DatagramHeader header = new DatagramHeader(DatagramHeader.DATA, peer.source, port.id, peer.id);
        if (path.send(overVerbs ? peer.verbsAddress : peer.udpAddress, header, payload)) {
            port.engine.counters().increment(Counter.DATAGRAMS_SENT);
            return true;
        }
        if (path.isIdle()) {
            port.notifyLater(); // No completion will say when to try again.
        }
        return false;
    }

    void onResolved(DatagramPeer peer) {
        flushing.add(peer);
        port.notifyLater();
    }

    /** Sends what has waited for the peers that are now resolved, as far as there is room. */
    void flush() {
        flushing.removeIf(this::flush);
    }

    /** Returns false if the rest must wait for room. */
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

    /** Tells whether every datagram has left, or been dropped. */
    boolean isIdle() {
        return waitingBytes == 0 && udp.isIdle() && (verbs == null || verbs.isIdle());
    }
}
