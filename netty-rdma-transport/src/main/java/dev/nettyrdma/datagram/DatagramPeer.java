package dev.nettyrdma.datagram;

import dev.nettyrdma.fabric.AddressVector;
import io.netty.buffer.ByteBuf;
import java.net.InetSocketAddress;
import java.util.ArrayDeque;

/** What a port knows of one address that it sends to, and the datagrams that wait until it knows enough. */
final class DatagramPeer {
    enum State {
        /** Waits for an answer over udp. */
        ASKING,
        /** Has the peer's verbs name, and waits to hear that it works. */
        PROBING,
        READY
    }

    final InetSocketAddress address;
    /** This port's address as the peer would reach it. */
    final InetSocketAddress source;

    final long udpAddress;
    final ArrayDeque<ByteBuf> waiting = new ArrayDeque<>(0);

    State state = State.ASKING;
    long nonce;
    /** When the state began or, once ready, when the peer last answered. */
    long sinceNanos;

    long lastQueryNanos;
    int id;
    int maxPayload = Integer.MAX_VALUE;
    long verbsAddress = AddressVector.NONE;
    /** Set once a route has been chosen for this id. */
    boolean routed;

    /** Set while a helper thread enters the peer's verbs name. */
    boolean inserting;

    int waitingBytes;

    DatagramPeer(InetSocketAddress address, InetSocketAddress source, long udpAddress) {
        this.address = address;
        this.source = source;
        this.udpAddress = udpAddress;
    }

    boolean hasVerbsAddress() {
        return verbsAddress != AddressVector.NONE;
    }
}
