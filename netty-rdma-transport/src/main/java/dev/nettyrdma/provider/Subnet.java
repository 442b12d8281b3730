package dev.nettyrdma.provider;

import io.netty.util.NetUtil;
import java.net.Inet4Address;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A range of IP addresses that share their first bits. */
public record Subnet(InetAddress network, int prefixLength) {
    private static final String OCTET = "(?:0|[1-9]\\d{0,2})";
    private static final Pattern IPV4 = Pattern.compile(OCTET + "(?:\\." + OCTET + "){3}");
    private static final Pattern STARRED = Pattern.compile("(" + OCTET + "(?:\\." + OCTET + "){0,2})(?:\\.[*x]){1,3}");
    private static final int MAPPED_PREFIX_BITS = 96;

    /**
     * Parses {@code 10.1.0.0/16}, {@code 10.1.0.0/255.255.0.0}, {@code 10.1.*.*}, {@code fd00::/8} or one address. The bits
     * after the prefix do not matter, so an interface's address will do as {@code ip addr} prints it.
     *
     * @throws IllegalArgumentException with the reason, for the caller to add the setting's name
     */
    public static Subnet parse(String text) {
        Matcher starred = STARRED.matcher(text);
        if (starred.matches() && text.split("\\.", -1).length <= 4) {
            int octets = starred.group(1).split("\\.", -1).length;
            return new Subnet(address(starred.group(1) + ".0".repeat(4 - octets)), octets * Byte.SIZE);
        }
        String[] parts = text.split("/", 2);
        InetAddress network = address(parts[0]);
        int bits = network.getAddress().length * Byte.SIZE;
        if (parts.length == 1) {
            return new Subnet(network, bits);
        }
        // Java turns an IPv4 address that is mapped into IPv6 into a plain one.
        int length = prefixLength(parts[1])
                - (parts[0].contains(":") && network instanceof Inet4Address ? MAPPED_PREFIX_BITS : 0);
        if (length < 0 || length > bits) {
            throw new IllegalArgumentException("'" + text + "' has no valid prefix length");
        }
        return new Subnet(network, length);
    }

    /** Refuses the short and zero-padded forms of IPv4, which programs read in different ways. */
    private static InetAddress address(String text) {
        try {
            if (text.contains(":") || IPV4.matcher(text).matches()) {
                return InetAddress.ofLiteral(text);
            }
        } catch (IllegalArgumentException e) {
            // It is reported below.
        }
        throw new IllegalArgumentException(
                "'" + text + "' is not an IP address. Write all four numbers, with no leading"
                        + " zeros, as in 10.1.0.0/16; host names cannot be used");
    }

    /** Returns the length that a number or a netmask gives, or -1. */
    private static int prefixLength(String text) {
        if (text.matches("\\d{1,3}")) {
            return Integer.parseInt(text);
        }
        if (!IPV4.matcher(text).matches()) {
            return -1;
        }
        int mask = ByteBuffer.wrap(address(text).getAddress()).getInt();
        return Integer.bitCount(mask) == Integer.numberOfLeadingZeros(~mask) ? Integer.bitCount(mask) : -1;
    }

    /** Returns the address that has these 4 or 16 bytes. */
    public static InetAddress addressOf(byte[] bytes) {
        try {
            return InetAddress.getByAddress(bytes);
        } catch (UnknownHostException e) {
            throw new IllegalArgumentException("an address of " + bytes.length + " bytes", e);
        }
    }

    /** Returns the address in this subnet whose host part is that of the given one. */
    InetAddress withHostOf(InetAddress address) {
        byte[] bytes = network.getAddress();
        byte[] other = address.getAddress();
        for (int i = 0; i < bytes.length; i++) {
            int hostBits = 0xFF >>> Math.clamp(prefixLength - (long) i * Byte.SIZE, 0, Byte.SIZE);
            bytes[i] = (byte) ((bytes[i] & ~hostBits) | (other[i] & hostBits));
        }
        return addressOf(bytes);
    }

    public boolean contains(InetAddress address) {
        byte[] own = network.getAddress();
        byte[] other = address.getAddress();
        if (own.length != other.length) {
            return false;
        }
        int first = Arrays.mismatch(own, other);
        return first < 0
                || first * Byte.SIZE + Integer.numberOfLeadingZeros((own[first] ^ other[first]) << 24) >= prefixLength;
    }

    @Override
    public String toString() {
        String text = NetUtil.toAddressString(network);
        return (network instanceof Inet4Address ? text : "[" + text + "]") + "/" + prefixLength;
    }
}
