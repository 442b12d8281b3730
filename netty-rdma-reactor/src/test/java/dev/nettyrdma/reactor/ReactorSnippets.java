package dev.nettyrdma.reactor;

import dev.nettyrdma.RdmaEventLoopGroup;
import reactor.core.publisher.Mono;
import reactor.netty.Connection;
import reactor.netty.DisposableServer;
import reactor.netty.resources.LoopResources;
import reactor.netty.tcp.TcpClient;
import reactor.netty.tcp.TcpServer;

/** The examples in this module's Javadoc. The build compiles them, and {@code it/installed-jars} runs them. */
final class ReactorSnippets {
    private ReactorSnippets() {}

    static DisposableServer server(String host, int port) {
        // @start region="server"
        LoopResources loops = new RdmaLoopResources(new RdmaEventLoopGroup());
        DisposableServer server = TcpServer.create()
                .runOn(loops)
                .host(host)
                .port(port)
                .handle((in, out) -> out.send(in.receive().retain()))
                .bindNow();
        // @end
        return server;
    }

    static Connection client(LoopResources loops, String host, int port) {
        // @start region="client"
        Connection connection = TcpClient.create()
                .runOn(loops)
                .host(host)
                .port(port)
                .handle((in, out) -> out.sendString(Mono.just("Hello, RDMA"))
                        .then(in.receive()
                                .asString()
                                .doOnNext(System.out::print)
                                .then()))
                .connectNow();
        // @end
        return connection;
    }
}
