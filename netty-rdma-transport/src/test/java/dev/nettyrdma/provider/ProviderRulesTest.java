package dev.nettyrdma.provider;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What rules mean, however they are typed. */
class ProviderRulesTest {
    private static ProviderRules parse(String text) {
        return ProviderRules.parse("rules", text, List.of(Providers.SOCKET));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                ":5432=socket;10.1.0.0/16=verbs,socket",
                " :5432 = socket ; 10.1.0.0/16 = verbs, socket ; ",
                "5432=socket,10.1.0.0/16=verbs,socket",
                "*:5432=SOCKET 10.1.0.0/255.255.0.0=Verbs Socket",
                "'port 5432 -> socket; 10.1.*.* => verbs,socket'",
                "\u201C:5432=socket;\u00A010.1.0.0 / 16=[verbs, socket]\u201D",
                "port:5432=socket\r\n\t10.1.0.0/16:*=verbs;socket\n",
                "any:5432=socket;::ffff:10.1.0.0/112=verbs,socket"
            })
    void everySpellingGivesTheSameRules(String text) {
        assertThat(parse(text)).hasToString("*:5432=socket; 10.1.0.0/16=verbs,socket; otherwise socket");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            10.1.0.0/16=verbs                | 10.1.255.3 | 80   | verbs
            10.1.0.0/16=verbs                | 10.2.0.1   | 80   | socket
            10.1.7.9/20=verbs                | 10.1.15.1  | 80   | verbs
            10.1.7.9/20=verbs                | 10.1.16.1  | 80   | socket
            10.1.0.200=verbs                 | 10.1.0.200 | 80   | verbs
            10.1.0.200=verbs                 | 10.1.0.201 | 80   | socket
            0.0.0.0/0=verbs                  | fd00::1    | 80   | socket
            fd00::/8=verbs                   | fd12::1    | 80   | verbs
            [fd00::1]:7000=verbs             | fd00::1    | 7001 | socket
            :7000-7100=verbs                 | 10.0.0.1   | 7100 | verbs
            :7000 .. 7100=verbs              | 10.0.0.1   | 7101 | socket
            10.1.0.0/16:80,443=verbs         | 10.1.0.1   | 443  | verbs
            10.1.0.0/16:80,443=verbs         | 10.2.0.1   | 443  | socket
            10.1.0.0/16,10.2.0.0/16=verbs    | 10.2.0.1   | 80   | verbs
            :5432=socket;10.1.0.0/16=verbs   | 10.1.0.1   | 5432 | socket
            10.1.0.0/16=verbs;:5432=socket   | 10.1.0.1   | 5432 | verbs
            """)
    void theFirstRuleThatMatchesWins(String text, String peer, int port, String provider) {
        assertThat(parse(text).forConnection(InetAddress.ofLiteral(peer), port))
                .singleElement()
                .hasToString(provider);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            10.1.0.0/16                | '10.1.0.0/16' has no equals sign
            10.1.0.0/16=               | '10.1.0.0/16' has no providers
            =verbs                     | has no subnet or port before it
            10.1.0.0/16=verb           | 'verb' is not one of
            10.1.0.0/33=verbs          | no valid prefix length
            10.1.0.0/255.0.255.0=verbs | no valid prefix length
            10.1/16=verbs              | '10.1' is not an IP address
            010.1.0.0/16=verbs         | no leading zeros
            db.example:5432=socket     | host names cannot be used
            :70000=socket              | '70000' is not a port
            :90-80=socket              | '90-80' is not a port
            10.1.0.0/16 5432=socket    | could mean that subnet's ports or everyone's
            :80=tcp,socket             | want the same TCP port
            """)
    void aBadOrAmbiguousRuleIsRefusedByName(String text, String cause) {
        assertThatThrownBy(() -> parse(text))
                .isInstanceOf(IllegalArgumentException.class)
                .hasMessageStartingWith("rules: ")
                .hasMessageContaining(cause);
    }

    @ParameterizedTest
    @CsvSource({"5432, [socket]", "80, '[socket, verbs]'", "0, '[socket, verbs]'"})
    void aListenerServesEveryClientThatCouldCome(int port, String providers) {
        assertThat(parse(":5432=socket;10.1.0.0/16=verbs").forListener(new InetSocketAddress(port)))
                .hasToString(providers);
    }

    @ParameterizedTest
    @CsvSource({
        "10.1.0.0/16=tcp, 80, [tcp]",
        ":81=tcp, 80, []",
        ":81=tcp, 0, []",
        ":80=tcp, 80, []",
        "0.0.0.0=tcp, 80, [socket]"
    })
    void tcpAndSocketCannotShareAListener(String text, int port, String leftOut) {
        assertThat(parse(text).crowdedOutOf(new InetSocketAddress(port))).hasToString(leftOut);
    }
}
