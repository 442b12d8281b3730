package dev.nettyrdma.it.agent;

import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.it.paths.Rails;
import dev.nettyrdma.testing.Await;
import dev.nettyrdma.testing.Jvm;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** An unmodified program with the agent's default providers, on the rails of {@code it/on-rails}. */
@Tag("guest")
@Order(3)
class LostDeviceTest {
    private static List<String> flags(String end) {
        return List.of(
                Agents.FLAG,
                "-Ddev.nettyrdma.devices=" + Rails.devices(end, 4, 1),
                "-Ddev.nettyrdma.addressMap=203.0.113.0/24=10.4.0.0/24");
    }

    @Test
    void aGrpcStreamLivesThroughALostDevice() throws Exception {
        // The client lists verbs alone for the reason that Agents.flagsFor gives.
        List<String> ofClient = Agents.plus(flags("near"), "-Ddev.nettyrdma.providers=verbs");
        try (Jvm server = Program.GRPC.start(flags("far"), "server", Program.KEYS, "203.0.113.2");
                Jvm client = Program.GRPC.start(
                        ofClient, "stream", Program.KEYS, "203.0.113.2", server.awaitLine("port "))) {
            client.awaitLine("streaming");

            Rails.remove("rxe_far4");

            assertThat(client.awaitLine("WARNING: The RDMA path from ")).startsWith("10.4.0.1 to 10.4.0.2 has failed");
            assertThat(Status.run(0, String.valueOf(client.handle().pid())))
                    .contains("verbs on rxe_near4 to verbs on rxe_near1: the link");
            // The server lists its devices again meanwhile, and closes its domain on the one that has gone.
            Await.assertStays(
                    Duration.ofSeconds(8),
                    () -> assertThat(server.handle().isAlive()).isTrue());
            String output = Program.stop(client);
            assertThat(output).contains("the stream has ended in order");
            assertThat(Agents.carried(output).get("verbs").connections()).isEqualTo(1);
            Agents.assertCarried(Program.stop(server), "verbs", 1, 1);
        }
    }
}
