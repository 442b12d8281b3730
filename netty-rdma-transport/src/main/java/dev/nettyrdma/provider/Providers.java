package dev.nettyrdma.provider;

import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * Lists every {@link Provider}, and parses the lists that users write. The package's documentation says how to add one.
 */
public final class Providers {
    public static final MsgProvider VERBS = new VerbsProvider();
    public static final MsgProvider TCP = new TcpProvider();
    public static final SocketProvider SOCKET = new SocketProvider();

    /** Every provider, in the order in which messages name them. */
    public static final List<Provider> ALL =
            List.of(VERBS, TCP, SOCKET, new ShmProvider(), new EfaProvider(), new RxmProvider());

    private Providers() {}

    /**
     * Parses a list such as {@code verbs,tcp} or {@code Verbs, TCP}.
     *
     * @param setting where the text comes from, for the message of an error
     * @throws IllegalArgumentException if a name is unknown, or the providers cannot listen on one port together
     */
    public static List<Provider> parseList(String setting, String text) {
        List<Provider> providers = Arrays.stream(text.toLowerCase(Locale.ROOT).split("[,;\\s\\u00A0\"'\\[\\]]+"))
                .filter(name -> !name.isEmpty())
                .map(name -> parse(setting, name))
                .distinct()
                .toList();
        if (providers.isEmpty()) {
            throw new IllegalArgumentException(setting + ": list at least one of " + ALL);
        }
        String clash = whyTheyClash(providers);
        if (clash != null) {
            throw new IllegalArgumentException(setting + ": " + clash);
        }
        return providers;
    }

    /** Returns why these providers cannot listen on one port together, or null if they can. */
    static @Nullable String whyTheyClash(List<Provider> providers) {
        if (!providers.contains(SOCKET)) {
            return null;
        }
        if (providers.contains(TCP)) {
            return "tcp and socket want the same TCP port; list one of them";
        }
        for (Provider provider : providers) {
            if (provider instanceof RdmProvider rdm && !rdm.isForOneHost()) {
                return provider
                        + " sets its connections up over tcp, which wants the same TCP port as socket; leave socket out";
            }
        }
        return null;
    }

    private static Provider parse(String setting, String name) {
        if (name.equals("udp")) {
            return TCP; // A datagram channel uses udp wherever a stream would use tcp, so either name may be listed.
        }
        return ALL.stream()
                .filter(provider -> provider.name().equals(name))
                .findFirst()
                .orElseThrow(() -> new IllegalArgumentException(setting + ": '" + name + "' is not one of " + ALL));
    }

    /** Returns the provider that a handshake names by this code, or null if this version knows of none. */
    public static @Nullable RdmProvider withOfferCode(int code) {
        for (Provider provider : ALL) {
            if (provider instanceof RdmProvider rdm && rdm.offerCode() == code) {
                return rdm;
            }
        }
        return null;
    }
}
