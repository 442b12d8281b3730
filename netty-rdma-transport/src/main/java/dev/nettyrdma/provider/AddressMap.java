package dev.nettyrdma.provider;

import java.net.Inet4Address;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;

/**
 * Says where an ordinary address has its <em>twins</em>: the addresses of the same host's RDMA interfaces. Each pair of subnets
 * has equal host parts. An instance is immutable.
 */
public record AddressMap(List<Pair> pairs) {
    public static final AddressMap NONE = new AddressMap(List.of());

    private static final String EXAMPLE = "as in 10.0.0.0/24=192.168.1.0/24";

    /** A subnet that programs dial, and its twin on the fabric. */
    public record Pair(Subnet ordinary, Subnet rdma) {}

    /**
     * Parses {@code 10.0.0.0/24=192.168.1.0/24}, or several such. Subnets that follow a pair with commas are more twins of its first.
     *
     * @throws IllegalArgumentException with the setting's name and the reason
     */
    public static AddressMap parse(String setting, String text) {
        String plain = text.replaceAll("[\"'\\[\\]{}\u2018\u2019\u201C\u201D\\h]", " ")
                .replaceAll("\\s*(?:[-=]+>|<->|\u2192|=)\\s*", "=")
                .replaceAll("(\\.[\\d*x]+(?:/\\d+)?)\\s*:\\s*(?=\\d+\\.)", "$1=")
                .replaceAll("\\s*/\\s*", "/");
        List<Pair> pairs = new ArrayList<>();
        try {
            for (String group :
                    plain.toLowerCase(Locale.ROOT).replaceAll("\\s*,\\s*", ",").split("[;\\s]+", -1)) {
                parseGroup(group, pairs);
            }
        } catch (IllegalArgumentException e) {
            throw new IllegalArgumentException(setting + ": " + e.getMessage(), e);
        }
        return new AddressMap(pairs.stream().distinct().toList());
    }

    private static void parseGroup(String group, List<Pair> pairs) {
        Subnet ordinary = null;
        for (String entry : group.split(",", -1)) {
            String[] sides = entry.split("=", -1);
            if (sides.length == 2 && !sides[0].isEmpty() && !sides[1].isEmpty()) {
                ordinary = Subnet.parse(sides[0]);
            } else if (entry.isEmpty()) {
                continue;
            } else if (sides.length > 1 || ordinary == null) {
                throw new IllegalArgumentException(
                        "'" + entry + "' is no pair. Write an ordinary subnet and its RDMA twin, " + EXAMPLE);
            }
            Pair pair = pair(ordinary, Subnet.parse(sides[sides.length - 1]));
            pairs.forEach(earlier -> checkApart(earlier, pair));
            pairs.add(pair);
        }
    }

    /** A twin must lead back to one ordinary address. */
    private static void checkApart(Pair first, Pair second) {
        InetAddress shared = (first.rdma.prefixLength() > second.rdma.prefixLength() ? first : second).rdma.network();
        if (first.rdma.contains(shared)
                && second.rdma.contains(shared)
                && !first.ordinary.withHostOf(shared).equals(second.ordinary.withHostOf(shared))) {
            throw new IllegalArgumentException(second.rdma + " would be the twin of both " + first.ordinary + " and "
                    + second.ordinary + "; give each its own");
        }
    }

    private static boolean hasHostPart(Subnet subnet) {
        return !subnet.withHostOf(ListenerName.wildcardLike(subnet.network())).equals(subnet.network());
    }

    private static Pair pair(Subnet ordinary, Subnet rdma) {
        if (ordinary.network() instanceof Inet6Address != rdma.network() instanceof Inet6Address
                || ordinary.prefixLength() != rdma.prefixLength()) {
            throw new IllegalArgumentException(
                    ordinary + " and " + rdma + " must have the same IP version and prefix length, " + EXAMPLE);
        }
        if (hasHostPart(ordinary)
                && hasHostPart(rdma)
                && !rdma.withHostOf(ordinary.network()).equals(rdma.network())) {
            throw new IllegalArgumentException(ordinary + " and " + rdma
                    + " have different host parts. To map one address to another, leave the prefixes out");
        }
        for (Subnet subnet : List.of(ordinary, rdma)) {
            if (subnet.network().isLoopbackAddress() || subnet.contains(ListenerName.loopbackLike(subnet.network()))) {
                throw new IllegalArgumentException(subnet + " includes loopback, which must not reach the fabric");
            }
            if (subnet.network() instanceof Inet4Address
                    && subnet.prefixLength() == Integer.SIZE
                    && subnet.network().getAddress()[3] == 0) {
                throw new IllegalArgumentException(
                        subnet.network().getHostAddress() + " looks like a subnet; add its prefix length, " + EXAMPLE);
            }
        }
        return new Pair(ordinary, rdma);
    }

    /** Returns an address's twins, in the order of the setting. */
    public List<InetAddress> twinsOf(InetAddress address) {
        return pairs.stream()
                .filter(pair -> pair.ordinary.contains(address) && !address.isAnyLocalAddress())
                .map(pair -> pair.rdma.withHostOf(address))
                .distinct()
                .toList();
    }

    /** Returns the ordinary address of which this is a twin, with the same port, or else this one. */
    public InetSocketAddress ordinaryOf(InetSocketAddress twin) {
        return pairs.stream()
                .filter(pair -> pair.rdma.contains(twin.getAddress()))
                .map(pair -> new InetSocketAddress(pair.ordinary.withHostOf(twin.getAddress()), twin.getPort()))
                .findFirst()
                .orElse(twin);
    }

    @Override
    public String toString() {
        return pairs.stream().map(pair -> pair.ordinary + "=" + pair.rdma).collect(Collectors.joining(";"));
    }
}
