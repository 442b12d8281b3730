package dev.nettyrdma.channel;

import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.nio.channels.UnresolvedAddressException;
import java.nio.channels.UnsupportedAddressTypeException;

/** Validates the addresses given to bind and connect, and throws the same exceptions as the JDK's socket channels. */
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

    /**
     * Validates an address to connect or send to. A wildcard, such as a listener's own address, means this machine, and
     * so becomes the loopback address.
     */
    static InetSocketAddress destination(SocketAddress address) {
        InetSocketAddress inet = resolved(address);
        if (!inet.getAddress().isAnyLocalAddress()) {
            return inet;
        }
        String loopback = inet.getAddress() instanceof Inet6Address ? "::1" : "127.0.0.1";
        return new InetSocketAddress(InetAddress.ofLiteral(loopback), inet.getPort());
    }
}
