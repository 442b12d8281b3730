package dev.nettyrdma.provider;

import dev.nettyrdma.provider.ProviderRules.Rule;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Parses rules such as {@code :5432=socket; 10.1.0.0/16=verbs,socket}. A rule is one or more <em>selectors</em>, an equals
 * sign and a list of providers. A selector is a {@link Subnet}, a port or a range of them, both with a colon between them,
 * or {@code *}. A selector never looks like a provider's name, so any mix of commas, semicolons and spaces may part them.
 */
final class RuleParser {
    private static final String EXAMPLE = "; write rules like 10.1.0.0/16=verbs,socket;:5432=socket";
    private static final String EQUALS = "=";
    private static final String PORTS = "(\\d{1,9})(?:-(\\d{1,9}))?";
    private static final Pattern BARE_PORTS = Pattern.compile(PORTS);

    /** What stands before the ports. An IPv6 address takes them only after brackets or a prefix length. */
    private static final Pattern WITH_PORTS = Pattern.compile("([^:]*|\\[.*](?:/\\d+)?|.*/\\d+):(\\*|" + PORTS + ")");

    private static final Set<String> ANYWHERE = Set.of("", "*", "any", "all", "default");

    private final String setting;
    private final List<Rule> rules = new ArrayList<>();
    private final List<String> selectors = new ArrayList<>();
    private final List<String> providers = new ArrayList<>();
    private boolean afterEquals;

    private RuleParser(String setting) {
        this.setting = setting;
    }

    static List<Rule> parse(String setting, String text) {
        RuleParser parser = new RuleParser(setting);
        String clean = text.toLowerCase(Locale.ROOT)
                .replaceAll("[\\p{Z}\\s\"'\u2018\u2019\u201C\u201D]+", " ")
                .replaceAll("[-=]>|=", " = ")
                .replaceAll("(?<=\\d) ?(?:\\p{Pd}|\\.\\.) ?(?=\\d)", "-")
                .replaceAll(" ?/ ?", "/")
                .replaceAll("\\bports?[ :]*(?=\\d)", " port:")
                .replaceAll("(?<!:): (?=\\d)", ":");
        for (String word : clean.split("[ ,;]+", -1)) {
            if (!word.isEmpty()) {
                parser.onWord(word);
            }
        }
        if (parser.afterEquals || !parser.selectors.isEmpty()) {
            parser.endRule();
        }
        return List.copyOf(parser.rules);
    }

    private void onWord(String word) {
        if (word.equals(EQUALS)) {
            if (afterEquals || selectors.isEmpty()) {
                throw error("an equals sign has no subnet or port before it"
                        + (providers.isEmpty() ? "" : ", only '" + providers.getLast() + "'"));
            }
            afterEquals = true;
        } else if (afterEquals && word.matches("[\\[a-z\\]]+") && !ANYWHERE.contains(word)) {
            providers.add(word);
        } else {
            if (afterEquals) {
                endRule();
            }
            selectors.add(word);
        }
    }

    private void endRule() {
        if (providers.isEmpty()) {
            throw error("'" + String.join(" ", selectors)
                    + (afterEquals
                            ? "' has no providers after its equals sign"
                            : "' has no equals sign with providers after it"));
        }
        List<Provider> list = Providers.parseList(setting, String.join(",", providers));
        Rule previous = null;
        for (String selector : selectors) {
            previous = ruleFor(selector, previous, list);
            rules.add(previous);
        }
        selectors.clear();
        providers.clear();
        afterEquals = false;
    }

    private Rule ruleFor(String selector, @Nullable Rule previous, List<Provider> list) {
        String text = selector.startsWith("port:") ? selector.substring("port".length()) : selector;
        Matcher bare = BARE_PORTS.matcher(text);
        if (previous != null
                && previous.peers() != null
                && previous.hasEveryPort()
                && (bare.matches() || text.matches(":" + PORTS))) {
            throw error("'" + selector + "' after " + previous.peers()
                    + " could mean that subnet's ports or everyone's; join them with a colon alone, or write *:PORT");
        }
        if (bare.matches()) {
            // As in 10.1.0.0/16:80,443, it goes on with the ports of the selector before it.
            return withPorts(previous == null ? null : previous.peers(), bare.group(1), bare.group(2), list);
        }
        Matcher both = WITH_PORTS.matcher(text);
        if (!both.matches() || both.group(3) == null) {
            return new Rule(subnet(both.matches() ? both.group(1) : text), 0, ProviderRules.MAX_PORT, list);
        }
        return withPorts(subnet(both.group(1)), both.group(3), both.group(4), list);
    }

    private Rule withPorts(@Nullable Subnet peers, String first, @Nullable String last, List<Provider> list) {
        int firstPort = Integer.parseInt(first);
        int lastPort = last == null ? firstPort : Integer.parseInt(last);
        if (lastPort < Math.max(1, firstPort) || lastPort > ProviderRules.MAX_PORT) {
            throw error("'" + first + (last == null ? "" : "-" + last)
                    + "' is not a port or a rising range of ports, from 1 to 65535");
        }
        return new Rule(peers, firstPort, lastPort, list);
    }

    private @Nullable Subnet subnet(String text) {
        try {
            return ANYWHERE.contains(text) ? null : Subnet.parse(text.replaceAll("[\\[\\]]", ""));
        } catch (IllegalArgumentException e) {
            throw error(String.valueOf(e.getMessage()));
        }
    }

    private IllegalArgumentException error(String reason) {
        return new IllegalArgumentException(setting + ": " + reason + EXAMPLE);
    }
}
