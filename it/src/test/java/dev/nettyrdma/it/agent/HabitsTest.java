package dev.nettyrdma.it.agent;

import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.testing.Environment;
import dev.nettyrdma.testing.Stock;
import java.nio.file.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What programs do with NIO and epoll, and would fail under an agent that only swapped their classes. */
@Tag("slow")
class HabitsTest {
    @ParameterizedTest
    @CsvSource({"NIO, Nio", "EPOLL, Epoll"})
    void theyAllWork(Stock transport, String prefix, @TempDir Path directory) throws Exception {
        String provider = Environment.PROVIDER;
        String output = Agents.run(
                Agents.flagsFor(provider),
                Agents.NETTY,
                HabitsProgram.class,
                transport.name(),
                Agents.HOST,
                directory.toString());

        assertThat(output.lines())
                .as(output)
                .contains(
                        "isIoType true",
                        "channels 3 [RdmaChannel, RdmaChannel, RdmaServerChannel]",
                        "idle 25",
                        "datagram 42",
                        "unix " + prefix + "DomainSocketChannel",
                        "registered " + prefix + "SocketChannel",
                        "typed " + prefix + "SocketChannel");
        assertThat(output).doesNotContain("WARNING: Unknown channel option", "Exception");
        assertThat(Agents.linesOf(output))
                .hasSize(3)
                .element(1)
                .asString()
                .startsWith("a bootstrap keeps its " + prefix + "SocketChannel, because "
                        + TypedInitializers.class.getName());
        if (provider.equals("socket")) {
            assertThat(output).containsPattern("kernel .*keepalive,2\\dsec");
        } else {
            assertThat(output.lines())
                    .as("the idle time, and Linux's 9 probes of 75 s")
                    .contains("liveness 700000");
            assertThat(Long.parseLong(output.replaceAll("(?s).*file reads (\\d+).*", "$1")))
                    .as("the reads of 8 MiB")
                    .isLessThan(512);
        }
        Agents.assertCarried(output, provider, 16 << 20, 16 << 20);
    }
}
