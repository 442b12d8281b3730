package dev.nettyrdma.datagram;

import java.net.InetAddress;
import java.net.InetSocketAddress;

/** Refuses multicast and broadcast, which these datagrams cannot do, in the same words wherever they are asked for. */
public final class Multicast {
    private static final InetAddress BROADCAST = InetAddress.ofLiteral("255.255.255.255");

    private Multicast() {}

    /** Returns the address if it is that of a single host, and otherwise throws {@link #unsupported}. */
    public static InetSocketAddress requireUnicast(InetSocketAddress address) {
        if (address.getAddress().isMulticastAddress() || address.getAddress().equals(BROADCAST)) {
            throw unsupported();
        }
        return address;
    }

    public static UnsupportedOperationException unsupported() {
        return new UnsupportedOperationException(
                "RdmaDatagramChannel has no multicast or broadcast; use EpollDatagramChannel, which can share its loop");
    }
}
