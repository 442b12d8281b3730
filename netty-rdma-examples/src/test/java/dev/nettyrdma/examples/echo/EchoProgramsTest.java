package dev.nettyrdma.examples.echo;

import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.testing.Jvm;
import org.junit.jupiter.api.Test;

/** The command uses only the echo example's handlers, so its two programs are run here. */
class EchoProgramsTest {
    @Test
    void theClientPrintsWhatTheServerSendsBack() throws Exception {
        try (Jvm server = Jvm.start(EchoServer.class, "127.0.0.1", "0")) {
            String port = server.awaitLine("Listening on /127.0.0.1:");

            try (Jvm client = Jvm.start(EchoClient.class, "127.0.0.1", port)) {
                assertThat(client.awaitExit(0)).contains("Hello, RDMA");
            }
        }
    }
}
