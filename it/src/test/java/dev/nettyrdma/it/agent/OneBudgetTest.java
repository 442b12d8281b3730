package dev.nettyrdma.it.agent;

import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.status.Snapshot;
import dev.nettyrdma.testing.Echo;
import dev.nettyrdma.testing.Environment;
import dev.nettyrdma.testing.Jvm;
import dev.nettyrdma.testing.Recorder;
import dev.nettyrdma.testing.Rig;
import dev.nettyrdma.testing.Stock;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.EventLoopGroup;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Copies of Netty, or of the plain library, share one cap on memory and one set of counters. */
@Tag("slow")
class OneBudgetTest {
    private static final int COPIES = 3;
    private static final long CAP = 64 << 20;

    /** Connects, and keeps more memory than the cap allows. Its argument is {@code agent} or {@code library}. */
    public static final class Hoarder {
        private static final List<ByteBuf> KEPT = new ArrayList<>();

        public static void main(String[] arguments) throws Exception {
            Channel channel = arguments[0].equals("agent")
                    ? throughTheAgent()
                    : new Rig().pair(new Recorder(), new Echo()).client();
            channel.eventLoop()
                    .submit(() -> {
                        for (int count = 0; count < 1024; count++) {
                            KEPT.add(channel.alloc().directBuffer(64 << 10));
                        }
                    })
                    .sync();
        }

        private static Channel throughTheAgent() throws Exception {
            EventLoopGroup group = Stock.NIO.newGroup();
            return EchoProgram.echo(
                    Stock.NIO.client(group), EchoProgram.listen(Stock.NIO.server(group), Environment.ADDRESS));
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"agent", "library"})
    void threeCopiesStayUnderOneCap(String kind) throws Exception {
        List<String> flags = Agents.plus(
                kind.equals("agent")
                        ? Agents.flagsFor(Environment.PROVIDER)
                        : List.of("--enable-native-access=ALL-UNNAMED"),
                "-Ddev.nettyrdma.maxRegisteredMemory=" + CAP);
        try (Jvm jvm = Agents.start(
                flags,
                "none",
                IsolatedCopies.class,
                String.valueOf(COPIES),
                Jvm.CLASS_PATH,
                Hoarder.class.getName(),
                kind)) {
            jvm.awaitLine("all ran");

            Snapshot status = Status.of(jvm.handle().pid());

            assertThat(status.maxRegisteredMemory()).isEqualTo(CAP);
            assertThat(status.registeredMemory()).isBetween(CAP / 2, CAP);
            assertThat(status.listeners()).hasSize(COPIES);
            assertThat(status.connections())
                    .hasSize(2 * COPIES)
                    .allMatch(one -> one.provider().equals(Environment.PROVIDER));
        }
    }
}
