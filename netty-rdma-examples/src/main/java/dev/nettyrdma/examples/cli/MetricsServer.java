package dev.nettyrdma.examples.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpServer;
import dev.nettyrdma.RdmaStats;
import dev.nettyrdma.micrometer.RdmaMetrics;
import io.micrometer.prometheusmetrics.PrometheusConfig;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import java.io.IOException;
import java.net.InetSocketAddress;

/** Serves an event loop group's counters to Prometheus, over ordinary TCP. */
final class MetricsServer {
    private MetricsServer() {}

    static HttpServer start(InetSocketAddress address, RdmaStats stats) throws IOException {
        PrometheusMeterRegistry registry = new PrometheusMeterRegistry(PrometheusConfig.DEFAULT);
        new RdmaMetrics(stats).bindTo(registry);
        HttpServer server = HttpServer.create(address, 0, "/metrics", exchange -> {
            try (exchange) {
                byte[] body = registry.scrape().getBytes(UTF_8);
                exchange.getResponseHeaders().set("Content-Type", "text/plain; version=0.0.4; charset=utf-8");
                exchange.sendResponseHeaders(200, body.length);
                exchange.getResponseBody().write(body);
            }
        });
        server.start();
        return server;
    }
}
