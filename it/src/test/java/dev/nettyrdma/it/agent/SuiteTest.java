package dev.nettyrdma.it.agent;

import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.testing.Jvm;
import dev.nettyrdma.testing.Stock;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.platform.console.ConsoleLauncher;

/** Netty's own socket tests, asking for NIO or for epoll, in a JVM that has the agent. */
@Tag("slow")
class SuiteTest {
    private static final String CORE =
            "RdmaSocket(Echo|HalfClosed|Rst|Connect|AutoRead|DataReadInitialState|FileRegion)Test";

    /** The tests of the event loop make our groups by name, and those named Plain have a peer that is not Netty. */
    private static final String WHOLE = "Rdma(?!SingleThread|IoHandler).*Test";

    static List<Arguments> cases() {
        if (!Agents.ALL_CASES) {
            return List.of(Arguments.of(Stock.NIO, "shm", CORE), Arguments.of(Stock.EPOLL, "tcp", CORE));
        }
        return Stream.of(Stock.values())
                .flatMap(stock -> Stream.of(
                        Arguments.of(stock, "tcp", WHOLE),
                        Arguments.of(stock, "shm", WHOLE),
                        Arguments.of(stock, "socket", WHOLE + "|Plain.*Test")))
                .toList();
    }

    @ParameterizedTest
    @MethodSource("cases")
    @Timeout(value = 20, unit = TimeUnit.MINUTES)
    void itPasses(Stock transport, String provider, String classes) throws Exception {
        List<String> command =
                Jvm.command(ConsoleLauncher.class, Agents.flagsFor(provider).toArray(String[]::new));
        command.addAll(List.of(
                "execute",
                "--disable-ansi-colors",
                "--details=summary",
                "--fail-if-no-tests",
                "--select-package=dev.nettyrdma.suite",
                "--include-classname=.*\\.(" + classes + ")"));
        try (Jvm jvm = new Jvm(command, Map.of("RDMA_STOCK", transport.name()))) {
            String output = jvm.awaitExit(0, Duration.ofMinutes(20));

            Map<String, Agents.Carried> carried = new HashMap<>(Agents.carried(output));
            assertThat(carried.remove(provider).received()).isGreaterThan(10_000_000);
            // One test has its server turn the client away, which then tries the next provider.
            assertThat(carried.values())
                    .allMatch(other -> other.connections() == 1 && other.sent() + other.received() == 0);
            assertThat(Agents.linesOf(output))
                    .as("the start and the summary, and no bootstrap left alone")
                    .hasSize(2);
            System.out.println(transport + " on " + provider + ": "
                    + output.lines()
                            .filter(line -> line.contains("tests successful"))
                            .toList());
        }
    }
}
