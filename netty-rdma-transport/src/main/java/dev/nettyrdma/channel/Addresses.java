package dev.nettyrdma.channel;

import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.nio.channels.UnresolvedAddressException;
import java.nio.channels.UnsupportedAddressTypeException;

/** Checks the addresses that channels are given, as sockets do. */
final class Addresses {
    private Addresses() {}

    static InetSocketAddress resolved(SocketAddress address) {
        if (!(address instanceof InetSocketAddress inet)) {
            throw new UnsupportedAddressTypeException();
        }
        if (inet.isUnresolved()) {
            throw new UnresolvedAddressException();
        }
        return inet;
    }

    /** Connecting to a wildcard, such as a listener's own address, means this machine. */
    static InetSocketAddress destination(SocketAddress address) {
        InetSocketAddress inet = resolved(address);
        if (!inet.getAddress().isAnyLocalAddress()) {
            return inet;
        }
        String loopback = inet.getAddress() instanceof Inet6Address ? "::1" : "127.0.0.1";
        return new InetSocketAddress(InetAddress.ofLiteral(loopback), inet.getPort());
    }
}
