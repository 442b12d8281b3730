import dev.nettyrdma.*;
import dev.nettyrdma.reactor.*;
import reactor.core.publisher.Mono;
import reactor.netty.DisposableServer;
import reactor.netty.http.client.HttpClient;
import reactor.netty.http.server.HttpServer;
import reactor.netty.resources.LoopResources;

void main(String[] args) {
    var group = new RdmaEventLoopGroup(1);
    var address = new InetSocketAddress(args[0], 0);
    {{docs/frameworks.md#reactor-netty java 1}}

    String body = client.get().uri("/").responseContent().aggregate().asString().block();
    IO.println(body + " over " + group.stats().connections() + " ends");
    System.exit(0);
}
