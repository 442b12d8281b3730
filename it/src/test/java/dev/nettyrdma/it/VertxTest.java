package dev.nettyrdma.it;

import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.testing.Await;
import dev.nettyrdma.testing.Environment;
import dev.nettyrdma.testing.Pattern;
import dev.nettyrdma.vertx.RdmaTransport;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.vertx.core.Vertx;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpClient;
import io.vertx.core.http.HttpClientResponse;
import io.vertx.core.http.HttpMethod;
import io.vertx.core.net.NetClient;
import io.vertx.core.net.NetSocket;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** Vert.x releases only buffers that name one of Netty's allocators, so the leak check matters most here. */
class VertxTest {
    private static final int SIZE = 1 << 20;

    private final RdmaTransport transport =
            new RdmaTransport(Environment.config().build());
    private final Vertx vertx = Vertx.builder().withTransport(transport).build();
    private final Buffer content = Buffer.buffer(ByteBufUtil.getBytes(Pattern.append(Unpooled.buffer(), 0, SIZE)));

    @AfterEach
    void close() {
        assertThat(transport.stats().connections(Environment.PROVIDER)).isEqualTo(2);
        assertThat(transport.stats().bytesReceivedInPlace()).isPositive();
        vertx.close().await();
    }

    @Test
    void net() throws Exception {
        int port = vertx.createNetServer()
                .connectHandler(socket -> socket.pipeTo(socket))
                .listen(0, Environment.ADDRESS.getHostAddress())
                .await()
                .actualPort();
        NetClient client = vertx.createNetClient();
        NetSocket socket = client.connect(port, Environment.HOST).await();
        Buffer echo = Buffer.buffer();
        CompletableFuture<Buffer> complete = new CompletableFuture<>();
        socket.handler(part -> {
            if (echo.appendBuffer(part).length() == SIZE) {
                complete.complete(echo);
            }
        });

        socket.write(content);

        assertThat(Await.result(complete).getBytes()).isEqualTo(content.getBytes());
    }

    @Test
    void http() {
        int port = vertx.createHttpServer()
                .requestHandler(request -> request.body().onSuccess(request.response()::end))
                .listen(0, Environment.ADDRESS.getHostAddress())
                .await()
                .actualPort();
        HttpClient client = vertx.createHttpClient();

        Buffer echo = client.request(HttpMethod.POST, port, Environment.HOST, "/")
                .compose(request -> request.send(content).compose(HttpClientResponse::body))
                .await();

        assertThat(echo.getBytes()).isEqualTo(content.getBytes());
    }
}
