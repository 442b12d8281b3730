package dev.nettyrdma.examples.cli;

import dev.nettyrdma.examples.rpc.StoreClient;
import dev.nettyrdma.examples.rpc.StoreServer;
import io.grpc.CallOptions;
import io.grpc.ManagedChannel;
import io.grpc.Server;
import io.netty.channel.EventLoopGroup;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.concurrent.Callable;
import java.util.concurrent.TimeUnit;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** Runs the gRPC example on the chosen transport: stores some entries and reads them back. */
@Command(name = "rpc", description = "A small key-value service over gRPC, with unary and streaming calls.")
public final class RpcCommand implements Callable<Integer> {
    @Mixin
    private PeerOptions peers = new PeerOptions();

    @Option(names = "--transport", description = "One of ${COMPLETION-CANDIDATES}.")
    private Transport transport = Transport.RDMA;

    @Override
    public Integer call() throws Exception {
        peers.run(transport, this::startServer, this::runClient);
        return 0;
    }

    private InetSocketAddress startServer(EventLoopGroup group, InetSocketAddress address) throws IOException {
        Server server = StoreServer.builder(group, transport.serverType(), address)
                .build()
                .start();
        return new InetSocketAddress(address.getAddress(), server.getPort());
    }

    private void runClient(EventLoopGroup group, InetSocketAddress server) throws InterruptedException {
        ManagedChannel channel = StoreClient.channelBuilder(group, transport.clientType(), server)
                .build();
        StoreClient store = new StoreClient(channel, CallOptions.DEFAULT.withDeadlineAfter(60, TimeUnit.SECONDS));
        try {
            store.put("fabric/ib", "InfiniBand");
            store.put("fabric/roce", "RoCE");
            store.put("api", "verbs");
            System.out.println(transport + ": get " + store.get("api"));
            store.scan("fabric/").forEachRemaining(entry -> System.out.println(transport + ": scan " + entry));
        } finally {
            channel.shutdown().awaitTermination(5, TimeUnit.SECONDS);
        }
    }
}
