package dev.nettyrdma.examples.rpc;

import dev.nettyrdma.examples.Peers;
import dev.nettyrdma.examples.Transport;
import io.grpc.CallOptions;
import io.grpc.ManagedChannel;
import io.grpc.Server;
import io.grpc.stub.ClientCalls;
import io.netty.channel.EventLoopGroup;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.TimeUnit;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** Stores some entries and reads them back. */
@Command(name = "rpc", description = "A small key-value service over gRPC, with unary and streaming calls.")
public final class Rpc implements Callable<Integer> {
    @Mixin
    private Peers peers = new Peers();

    @Option(names = "--transport", description = "One of ${COMPLETION-CANDIDATES}.")
    private Transport transport = Transport.RDMA;

    @Override
    public Integer call() throws Exception {
        peers.run(transport, this::startServer, this::runClient);
        return 0;
    }

    private InetSocketAddress startServer(EventLoopGroup group, InetSocketAddress address) throws IOException {
        Server server = Grpc.server(transport, group, address)
                .addService(new Store().service())
                .build()
                .start();
        return new InetSocketAddress(address.getAddress(), server.getPort());
    }

    private void runClient(EventLoopGroup group, InetSocketAddress server) throws InterruptedException {
        ManagedChannel channel =
                Grpc.client(transport, group, server).usePlaintext().build();
        CallOptions options = CallOptions.DEFAULT.withDeadlineAfter(60, TimeUnit.SECONDS);
        try {
            for (Entry entry : List.of(
                    Entry.of("fabric/ib", "InfiniBand"), Entry.of("fabric/roce", "RoCE"), Entry.of("api", "verbs"))) {
                ClientCalls.blockingUnaryCall(channel, Store.PUT, options, entry);
            }
            System.out.println(transport + ": get "
                    + ClientCalls.blockingUnaryCall(channel, Store.GET, options, Entry.of("api", "")));
            ClientCalls.blockingServerStreamingCall(channel, Store.SCAN, options, Entry.of("fabric/", ""))
                    .forEachRemaining(entry -> System.out.println(transport + ": scan " + entry));
        } finally {
            channel.shutdown().awaitTermination(5, TimeUnit.SECONDS);
        }
    }
}
