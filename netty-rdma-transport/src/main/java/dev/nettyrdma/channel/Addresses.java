package dev.nettyrdma.channel;

import dev.nettyrdma.carrier.PlainSockets;
import io.netty.util.NetUtil;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.BindException;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.net.UnknownHostException;
import java.nio.channels.UnresolvedAddressException;
import java.nio.channels.UnsupportedAddressTypeException;
import java.util.List;

/**
 * Validates the addresses given to bind and connect, with the same exceptions as the JDK's socket channels, and decides
 * which IP versions a bind serves, by the same rules as Netty's epoll channels.
 */
final class Addresses {
    private static final InetAddress ANY_IPV4 = InetAddress.ofLiteral("0.0.0.0");
    private static final InetAddress ANY_IPV6 = InetAddress.ofLiteral("::");

    private Addresses() {}

    /** Validates an address. An IPv4 address that is mapped into IPv6 becomes a plain one, which every provider knows. */
    static InetSocketAddress resolved(SocketAddress address) {
        if (!(address instanceof InetSocketAddress inet)) {
            throw new UnsupportedAddressTypeException();
        }
        if (inet.isUnresolved()) {
            throw new UnresolvedAddressException();
        }
        try {
            InetAddress plain = InetAddress.getByAddress(inet.getAddress().getAddress());
            return plain.getClass() == inet.getAddress().getClass()
                    ? inet
                    : new InetSocketAddress(plain, inet.getPort());
        } catch (UnknownHostException e) {
            throw new AssertionError("an address has a valid length", e);
        }
    }

    /** Validates an address to bind. An IPv6 one is refused where the plain sockets are for IPv4 alone. */
    static InetSocketAddress local(SocketAddress address, PlainSockets sockets) throws BindException {
        InetSocketAddress inet = resolved(address);
        if (((InetSocketAddress) address).getAddress() instanceof Inet6Address && !sockets.hasIpv6()) {
            throw new BindException("cannot bind " + address + ": "
                    + (NetUtil.isIpV4StackPreferred()
                            ? "java.net.preferIPv4Stack is set"
                            : "IPv6 is off, since the loopback interface lacks ::1")
                    + "; bind an IPv4 address");
        }
        return inet;
    }

    /**
     * Returns what a libfabric provider must bind to serve a {@link #local} address. On epoll either wildcard serves both
     * IP versions, unless IPv6 is off, because Netty clears {@code IPV6_V6ONLY}. libfabric leaves that option at the host's
     * default, as it does the RDMA connection manager's equivalent. So where the default is on, each version needs an
     * endpoint of its own.
     */
    static List<InetAddress> hostsFor(InetSocketAddress local, PlainSockets sockets) {
        if (!local.getAddress().isAnyLocalAddress() || !sockets.hasIpv6()) {
            return List.of(local.getAddress());
        }
        return isIpv6OnlyByDefault() ? List.of(ANY_IPV6, ANY_IPV4) : List.of(ANY_IPV6);
    }

    /** Returns what a libfabric provider must bind to serve every address. */
    static List<InetAddress> wildcards(PlainSockets sockets) {
        return hostsFor(new InetSocketAddress(ANY_IPV4, 0), sockets);
    }

    private static boolean isIpv6OnlyByDefault() {
        // A stream, unlike a file channel, can be read by a thread that has been interrupted.
        try (InputStream setting = new FileInputStream("/proc/sys/net/ipv6/bindv6only")) {
            return setting.read() == '1';
        } catch (IOException e) {
            return false; // The kernel's own default.
        }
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
