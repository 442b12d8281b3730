package dev.nettyrdma.vertx;

import io.vertx.core.http.*;
import java.net.*;

class VertxJavadoc {
    public static void main(String[] args) throws Exception {
        VertxSnippets.providers();
        int port;
        try (var socket = new ServerSocket(0, 1, InetAddress.getByName(args[0]))) {
            port = socket.getLocalPort();
        }
        var client = VertxSnippets.server(args[0], port).createHttpClient();
        IO.println(client.request(HttpMethod.GET, port, args[0], "/")
                .compose(request -> request.send().compose(HttpClientResponse::body))
                .await());
        client.close();
        System.exit(0);
    }
}
