package dev.nettyrdma.examples.cli;

import dev.nettyrdma.RdmaRegion;
import dev.nettyrdma.examples.rma.BlockClient;
import dev.nettyrdma.examples.rma.BlockServer;
import dev.nettyrdma.examples.rma.Blocks;
import io.netty.channel.EventLoopGroup;
import java.net.InetSocketAddress;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** Runs the one-sided example: fills the server's store with blocks, and then fetches them all back. */
@Command(name = "rma", description = "Stores checksummed blocks with one-sided writes, and fetches them with reads.")
public final class RmaCommand implements Callable<Integer> {
    @Mixin
    private PeerOptions peers = new PeerOptions();

    @Option(names = "--store", converter = SizeConverter.class, description = "The size of the server's store.")
    private int storeSize = 4 << 20;

    @Option(names = "--size", converter = SizeConverter.class, description = "The size of a block.")
    private int size = 64 << 10;

    @Override
    public Integer call() throws Exception {
        RdmaRegion store = RdmaRegion.allocate(storeSize, RdmaRegion.Access.READ_WRITE);
        peers.run(
                Transport.RDMA,
                (group, address) -> BlockServer.bind(group, address, store).localAddress(),
                this::runClient);
        store.revoke().sync();
        return 0;
    }

    private void runClient(EventLoopGroup group, InetSocketAddress server) throws Exception {
        BlockClient client = BlockClient.connect(group, server);
        long blocks = client.storeSize() / size;
        if (size < Blocks.MIN_SIZE || blocks == 0) {
            throw new IllegalArgumentException("--size must be " + Blocks.MIN_SIZE + " to " + client.storeSize()
                    + " bytes, the size of the store");
        }
        for (long block = 0; block < blocks; block++) {
            client.put(block, size);
        }
        for (long block = 0; block < blocks; block++) {
            client.fetch(block, size);
        }
        System.out.printf(
                "%s: stored and fetched %,d blocks of %,d B; every checksum matched%n",
                Transport.RDMA.describe(client.channel()), blocks, size);
        client.channel().close().sync();
    }
}
