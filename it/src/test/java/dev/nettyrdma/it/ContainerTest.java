package dev.nettyrdma.it;

import static org.assertj.core.api.Assertions.assertThat;

import com.github.dockerjava.api.DockerClient;
import com.github.dockerjava.api.model.Network.Ipam;
import dev.nettyrdma.it.agent.Status;
import dev.nettyrdma.status.Snapshot;
import dev.nettyrdma.testing.Await;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.testcontainers.DockerClientFactory;
import org.testcontainers.containers.GenericContainer;
import org.testcontainers.containers.Network;
import org.testcontainers.containers.wait.strategy.Wait;
import org.testcontainers.lifecycle.Startables;

/** The packaged jar in separate containers on a private network. {@code it/with-containers} supplies engine and image. */
@Tag("containers")
class ContainerTest {
    private static final String SUBNET = "198.18.47.";

    private final DockerClient docker = DockerClientFactory.instance().client();
    private final List<GenericContainer<?>> nodes = new ArrayList<>();
    private final Network network = Network.builder()
            .createNetworkCmdModifier(create -> create.withInternal(true)
                    .withIpam(new Ipam().withConfig(new Ipam.Config().withSubnet(SUBNET + "0/24"))))
            .build();

    @AfterEach
    void nobodySawAWrongByteOrACleanEnd() {
        List<String> logs = nodes.stream().map(GenericContainer::getLogs).toList();
        nodes.forEach(GenericContainer::stop);
        network.close();
        assertThat(logs).noneMatch(log -> log.contains("WRONG") || log.contains("LEAK"));
    }

    private GenericContainer<?> node(int number, String... peers) {
        GenericContainer<?> node = new GenericContainer<>(System.getenv("RDMA_TEST_IMAGE"))
                .withImagePullPolicy(image -> false)
                .withNetwork(network)
                .withCreateContainerCmdModifier(create -> create.withIpv4Address(SUBNET + number))
                .withCommand(peers)
                .waitingFor(Wait.forLogMessage("listening\n", 1));
        nodes.add(node);
        return node;
    }

    private static long count(GenericContainer<?> node, String text) {
        return node.getLogs().lines().filter(line -> line.contains(text)).count();
    }

    private static void awaitMore(GenericContainer<?> node, String text) throws Exception {
        awaitCount(node, text, count(node, text) + 1);
    }

    private static void awaitCount(GenericContainer<?> node, String text, long count) throws Exception {
        Await.until(count + " times '" + text + "'", () -> {
            Thread.sleep(100); // Each look fetches the whole log from the engine.
            return count(node, text) >= count;
        });
    }

    @Test
    void aClientRidesOutAPauseAndReportsAPartitionAndAKill() throws Exception {
        GenericContainer<?> server = node(10);
        GenericContainer<?> client = node(11, SUBNET + 10);
        server.start();
        client.start();
        String id = server.getContainerId();
        awaitMore(client, "verified");

        docker.pauseContainerCmd(id).exec();
        Thread.sleep(3000); // The pause is shorter than the liveness timeout of 8 seconds.
        docker.unpauseContainerCmd(id).exec();
        awaitMore(client, "verified");
        assertThat(count(client, "failed")).as(client.getLogs()).isZero();

        docker.disconnectFromNetworkCmd()
                .withContainerId(id)
                .withNetworkId(network.getId())
                .exec();
        awaitCount(client, "silent for 8000 ms", 1);
        Shell.run("docker network connect --ip " + SUBNET + "10 " + network.getId() + " " + id);
        awaitMore(client, "verified");

        docker.killContainerCmd(id).exec();
        awaitCount(client, "failed", 2);
        Shell.run("docker wait " + id + "; docker start " + id);
        awaitMore(client, "verified");

        assertThat(count(client, "connected")).isEqualTo(3);
    }

    @Test
    void theStatusIsReadFromOutsideAndTheDefaultCapRespectsTheMemoryLimit() throws Exception {
        GenericContainer<?> node = node(10, SUBNET + 10)
                .withEnv("JAVA_TOOL_OPTIONS", "-Xmx384m")
                .withCreateContainerCmdModifier(create -> create.getHostConfig().withMemory(512L << 20));
        node.start();
        awaitMore(node, "verified");

        Snapshot status = Status.of(node.getCurrentContainerInfo().getState().getPidLong());

        assertThat(status.connections()).hasSize(2);
        assertThat(status.maxRegisteredMemory())
                .as("half of what the heap leaves")
                .isBetween(64L << 20, 80L << 20);
    }

    @Test
    void fiveNodesConnectAllToAllAtOnce() throws Exception {
        List<String> hosts =
                IntStream.range(10, 15).mapToObj(number -> SUBNET + number).toList();
        IntStream.range(10, 15).forEach(number -> node(number, hosts.toArray(String[]::new)));

        Startables.deepStart(nodes).join();

        for (GenericContainer<?> node : nodes) {
            for (String host : hosts) {
                awaitCount(node, host + " verified", 1);
            }
            assertThat(count(node, "failed")).as(node.getLogs()).isZero();
        }
    }
}
