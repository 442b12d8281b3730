package dev.nettyrdma.datagram;

import dev.nettyrdma.fabric.AddressVector;
import io.netty.buffer.ByteBuf;
import java.net.InetSocketAddress;
import java.util.ArrayDeque;

/**
 * What a port knows about one address that it sends to, and the datagrams that are queued until that peer is resolved.
 * {@link DatagramResolver} maintains the state, and {@link DatagramOutbox} the queue, both on the port's loop.
 */
final class DatagramPeer {
    enum State {
        /** Waiting for the answer to a query over udp. */
        QUERYING,

        /** The peer's verbs name is known. Waiting for the answer to a query over verbs, which shows that it works. */
        PROBING,

        /** Resolved. Datagrams go over verbs if the peer has a verbs address, and otherwise over udp. */
        READY
    }

    final InetSocketAddress address;
    /** This port's address as the peer would reach it. */
    final InetSocketAddress source;

    final UdpPaths.Route udp;

    final ArrayDeque<ByteBuf> waiting = new ArrayDeque<>(0);

    State state = State.QUERYING;

    /** The random number that an answer must repeat. It is new each time querying or probing begins. */
    long nonce;
    /** When the state began or, once ready, when the peer last answered. */
    long sinceNanos;

    long lastQueryNanos;

    /** The id of the peer's port, or 0 until it has answered. */
    int id;

    int maxPayload = Integer.MAX_VALUE;

    /** The peer's entry in the verbs path's address vector, if it has one. */
    long verbsAddress = AddressVector.NONE;

    /** Set once verbs or udp has been chosen for the current {@link #id}, so that later answers need no new probe. */
    boolean pathChosen;

    /** Set while a helper thread is inserting the peer's verbs name in the address vector. */
    boolean inserting;

    int waitingBytes;

    DatagramPeer(InetSocketAddress address, InetSocketAddress source, UdpPaths.Route udp) {
        this.address = address;
        this.source = source;
        this.udp = udp;
    }

    boolean hasVerbsAddress() {
        return verbsAddress != AddressVector.NONE;
    }
}
