import dev.nettyrdma.vertx.*;
import io.vertx.core.Vertx;
import io.vertx.core.http.*;

void main(String[] args) {
    {{docs/frameworks.md#vertx-5 java 1}}

    int port = vertx.createHttpServer()
            .requestHandler(request -> request.response().end("Hello, RDMA"))
            .listen(0, args[0])
            .await()
            .actualPort();
    var client = vertx.createHttpClient();
    var body = client.request(HttpMethod.GET, port, args[0], "/")
            .compose(request -> request.send().compose(HttpClientResponse::body))
            .await();
    IO.println(body + " over " + transport.stats().connections() + " ends");
    Reference.reachabilityFence(client); // Vert.x closes a client that has been collected.
    System.exit(0);
}
