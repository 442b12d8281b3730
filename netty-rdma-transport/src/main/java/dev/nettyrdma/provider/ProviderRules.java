package dev.nettyrdma.provider;

import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Chooses a connection's providers by its peer's address and its server's port. The first rule that matches wins. An
 * instance is immutable.
 *
 * @param rest the providers of the connections that no rule matches, and of datagram channels
 */
public record ProviderRules(List<Rule> rules, List<Provider> rest) {
    static final int MAX_PORT = 65_535;

    /**
     * The providers of some connections.
     *
     * @param peers where the other end must be, or null for anywhere
     */
    public record Rule(@Nullable Subnet peers, int firstPort, int lastPort, List<Provider> providers) {
        boolean hasPort(int port) {
            return firstPort <= port && port <= lastPort;
        }

        boolean hasEveryPort() {
            return firstPort == 0 && lastPort == MAX_PORT;
        }

        @Override
        public String toString() {
            String ports = hasEveryPort() ? "" : ":" + firstPort + (lastPort == firstPort ? "" : "-" + lastPort);
            return Objects.requireNonNullElse(peers, "*") + ports + "=" + names(providers);
        }
    }

    public static ProviderRules always(List<Provider> providers) {
        return new ProviderRules(List.of(), providers);
    }

    /** Parses rules as the {@link RuleParser} describes, or throws an {@link IllegalArgumentException} that names the setting. */
    public static ProviderRules parse(String setting, String text, List<Provider> rest) {
        return new ProviderRules(text.isBlank() ? List.of() : RuleParser.parse(setting, text), rest);
    }

    /** Returns the providers of a connection, at either end of it. */
    public List<Provider> forConnection(InetAddress peer, int serverPort) {
        for (Rule rule : rules) {
            if (rule.hasPort(serverPort) && (rule.peers == null || rule.peers.contains(peer))) {
                return rule.providers;
            }
        }
        return rest;
    }

    /**
     * Returns what a server must listen with to serve every client that could come. If two of those providers want the
     * same TCP port, the one wins that a client on the server's own address would have. Port 0 could become any port.
     */
    public List<Provider> forListener(InetSocketAddress local) {
        if (rules.isEmpty()) {
            return rest;
        }
        int port = local.getPort();
        List<Provider> chosen = new ArrayList<>(forConnection(local.getAddress(), port));
        for (Rule rule : rules) {
            if (port == 0 || rule.hasPort(port)) {
                addFitting(rule.providers, chosen);
                if (rule.peers == null && rule.hasPort(port)) {
                    return chosen; // No client gets past this rule.
                }
            }
        }
        addFitting(rest, chosen);
        return chosen;
    }

    /** Returns the providers that some client could choose, but that {@link #forListener} has had to leave out. */
    public List<Provider> crowdedOutOf(InetSocketAddress local) {
        List<Provider> wanted = new ArrayList<>();
        boolean allMatched = false;
        for (Rule rule : rules) {
            if (!allMatched && rule.hasPort(local.getPort())) {
                wanted.addAll(rule.providers);
                allMatched = rule.peers == null;
            }
        }
        wanted.addAll(allMatched ? List.of() : rest);
        wanted.removeAll(forListener(local));
        return wanted.stream().distinct().toList();
    }

    private static void addFitting(List<Provider> candidates, List<Provider> chosen) {
        for (Provider candidate : candidates) {
            if (!chosen.contains(candidate) && chosen.add(candidate) && Providers.whyTheyClash(chosen) != null) {
                chosen.removeLast();
            }
        }
    }

    /** Returns every provider that some connection could have. */
    public List<Provider> all() {
        return rules.isEmpty()
                ? rest
                : Stream.concat(rules.stream().flatMap(rule -> rule.providers.stream()), rest.stream())
                        .distinct()
                        .toList();
    }

    private static String names(List<Provider> providers) {
        return providers.stream().map(Provider::name).collect(Collectors.joining(","));
    }

    @Override
    public String toString() {
        if (rules.isEmpty()) {
            return names(rest);
        }
        boolean allMatched = rules.stream().anyMatch(rule -> rule.peers == null && rule.hasEveryPort());
        return rules.stream().map(Rule::toString).collect(Collectors.joining("; "))
                + (allMatched ? "" : "; otherwise " + names(rest));
    }
}
