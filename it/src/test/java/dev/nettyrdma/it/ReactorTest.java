package dev.nettyrdma.it;

import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.RdmaEventLoopGroup;
import dev.nettyrdma.reactor.RdmaLoopResources;
import dev.nettyrdma.testing.Environment;
import dev.nettyrdma.testing.Pattern;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import reactor.core.publisher.Flux;
import reactor.netty.DisposableServer;
import reactor.netty.http.client.HttpClient;
import reactor.netty.http.server.HttpServer;
import reactor.netty.resources.ConnectionProvider;
import reactor.netty.resources.LoopResources;

class ReactorTest {
    private static final int SIZE = 1 << 20;

    @Test
    void httpStreamsABodyBothWaysAndServesAFile(@TempDir Path directory) throws Exception {
        byte[] content = ByteBufUtil.getBytes(Pattern.append(Unpooled.buffer(), 0, SIZE));
        Path file = Files.write(directory.resolve("file"), content);
        RdmaEventLoopGroup group =
                new RdmaEventLoopGroup(2, Environment.config().build());
        LoopResources loops = new RdmaLoopResources(group);
        DisposableServer server = HttpServer.create()
                .runOn(loops)
                .bindAddress(Environment::anyPort)
                .route(routes -> routes.post(
                                "/echo",
                                (request, response) ->
                                        response.send(request.receive().retain()))
                        .file("/file", file))
                .bindNow();
        HttpClient client = HttpClient.create(ConnectionProvider.newConnection())
                .runOn(loops)
                .baseUrl("http://" + Environment.HOST + ":" + server.port());

        byte[] echo = client.post()
                .uri("/echo")
                .send(Flux.range(0, 16)
                        .map(part -> Pattern.bytes(ByteBufAllocator.DEFAULT, (long) part * SIZE / 16, SIZE / 16)))
                .responseContent()
                .aggregate()
                .asByteArray()
                .block(Environment.PATIENCE);
        byte[] download = client.get()
                .uri("/file")
                .responseContent()
                .aggregate()
                .asByteArray()
                .block(Environment.PATIENCE);

        assertThat(echo).isEqualTo(content);
        assertThat(download).isEqualTo(content);
        assertThat(group.stats().bytesSentCopied() + group.stats().bytesSentInPlace())
                .isGreaterThan(3L * SIZE);
        server.disposeNow();
        loops.disposeLater(Duration.ZERO, Environment.PATIENCE).block(Environment.PATIENCE);
        assertThat(group.isTerminated()).isTrue();
    }
}
