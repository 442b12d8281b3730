package dev.nettyrdma.fabric;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import dev.nettyrdma.bindings.Fi;
import dev.nettyrdma.bindings.Libc;
import dev.nettyrdma.bindings.sockaddr_in;
import dev.nettyrdma.bindings.sockaddr_in6;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SegmentAllocator;
import java.lang.foreign.ValueLayout;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.nio.ByteOrder;
import java.util.function.ToIntBiFunction;
import org.jspecify.annotations.Nullable;

/** Converts between {@link InetSocketAddress} and {@code struct sockaddr}. */
final class SocketAddresses {
    private static final ValueLayout.OfShort PORT = ValueLayout.JAVA_SHORT.withOrder(ByteOrder.BIG_ENDIAN);

    private SocketAddresses() {}

    static int format(InetSocketAddress address) {
        return address.getAddress() instanceof Inet6Address ? Fi.FI_SOCKADDR_IN6() : Fi.FI_SOCKADDR_IN();
    }

    /** Returns a {@code sockaddr_in} or {@code sockaddr_in6}. The allocator must hand out zeroed memory. */
    static MemorySegment encode(InetSocketAddress address, SegmentAllocator allocator) {
        MemorySegment bytes = MemorySegment.ofArray(address.getAddress().getAddress());
        if (address.getAddress() instanceof Inet6Address ipv6) {
            MemorySegment struct = sockaddr_in6.allocate(allocator);
            sockaddr_in6.sin6_family(struct, (short) Libc.AF_INET6());
            struct.set(PORT, sockaddr_in6.sin6_port$offset(), (short) address.getPort());
            sockaddr_in6.sin6_addr(struct).copyFrom(bytes);
            sockaddr_in6.sin6_scope_id(struct, ipv6.getScopeId());
            return struct;
        }
        MemorySegment struct = sockaddr_in.allocate(allocator);
        sockaddr_in.sin_family(struct, (short) Libc.AF_INET());
        struct.set(PORT, sockaddr_in.sin_port$offset(), (short) address.getPort());
        sockaddr_in.sin_addr(struct).copyFrom(bytes);
        return struct;
    }

    /** Returns null for a null pointer, and for a family other than IPv4 and IPv6. */
    static @Nullable InetSocketAddress decode(MemorySegment struct) {
        int family = struct.address() == 0 ? -1 : sockaddr_in.sin_family(struct);
        try {
            if (family == Libc.AF_INET()) {
                return new InetSocketAddress(
                        InetAddress.getByAddress(sockaddr_in.sin_addr(struct).toArray(JAVA_BYTE)),
                        Short.toUnsignedInt(struct.get(PORT, sockaddr_in.sin_port$offset())));
            }
            if (family == Libc.AF_INET6()) {
                byte[] bytes = sockaddr_in6.sin6_addr(struct).toArray(JAVA_BYTE);
                int scope = sockaddr_in6.sin6_scope_id(struct);
                return new InetSocketAddress(
                        scope == 0 ? InetAddress.getByAddress(bytes) : Inet6Address.getByAddress(null, bytes, scope),
                        Short.toUnsignedInt(struct.get(PORT, sockaddr_in6.sin6_port$offset())));
            }
            return null;
        } catch (UnknownHostException e) {
            throw new AssertionError("4 and 16 are valid lengths", e);
        }
    }

    /** Returns the address that a call such as {@code fi_getname} fills in, or null if it fails or is not IP. */
    static @Nullable InetSocketAddress query(ToIntBiFunction<MemorySegment, MemorySegment> call) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment struct = sockaddr_in6.allocate(arena);
            MemorySegment length = arena.allocateFrom(ValueLayout.JAVA_LONG, struct.byteSize());
            return call.applyAsInt(struct, length) == 0 ? decode(struct) : null;
        }
    }
}
