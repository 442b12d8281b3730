package dev.nettyrdma.vertx;

import dev.nettyrdma.RdmaConfig;
import io.vertx.core.Vertx;

/** The examples in this module's Javadoc. The build compiles them, and {@code it/installed-jars} runs them. */
final class VertxSnippets {
    private VertxSnippets() {}

    static Vertx server(String host, int port) {
        // @start region="server"
        Vertx vertx = Vertx.builder().withTransport(new RdmaTransport()).build();
        vertx.createHttpServer()
                .requestHandler(request -> request.response().end("Hello, RDMA"))
                .listen(port, host)
                .await();
        // @end
        return vertx;
    }

    static Vertx providers() {
        // @start region="providers"
        RdmaConfig config = RdmaConfig.builder().providers("verbs", "socket").build();
        Vertx vertx = Vertx.builder().withTransport(new RdmaTransport(config)).build();
        // @end
        return vertx;
    }
}
