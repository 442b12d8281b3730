package dev.nettyrdma.examples.rma;

import dev.nettyrdma.RdmaChannel;
import dev.nettyrdma.RdmaRegion;
import dev.nettyrdma.examples.Peers;
import dev.nettyrdma.examples.Size;
import dev.nettyrdma.examples.Transport;
import io.netty.channel.EventLoopGroup;
import java.net.InetSocketAddress;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** Stores blocks in a server's memory, and fetches them back. */
@Command(name = "rma", description = "Stores checksummed blocks with one-sided writes, and fetches them with reads.")
public final class Rma implements Callable<Integer> {
    @Mixin
    private Peers peers = new Peers();

    @Option(names = "--store", converter = Size.class, description = "The size of the server's store.")
    private int storeSize = 4 << 20;

    @Option(names = "--size", converter = Size.class, description = "The size of a block.")
    private int size = 64 << 10;

    @Override
    public Integer call() throws Exception {
        RdmaRegion store = RdmaRegion.allocate(storeSize, RdmaRegion.Access.READ_WRITE);
        peers.run(Transport.RDMA, new BlockServer(store), this::runClient);
        store.revoke().sync();
        return 0;
    }

    private void runClient(EventLoopGroup group, InetSocketAddress server) throws Exception {
        BlockClient client = new BlockClient();
        RdmaChannel channel = (RdmaChannel) Transport.RDMA
                .client(group)
                .handler(client)
                .connect(server)
                .sync()
                .channel();
        long blocks = client.storeSize() / size;
        if (size < Blocks.MIN_SIZE || blocks == 0) {
            throw new IllegalArgumentException("--size must be " + Blocks.MIN_SIZE + " to " + client.storeSize()
                    + " bytes, the size of the store");
        }
        for (long block = 0; block < blocks; block++) {
            client.store(channel, block, size);
        }
        for (long block = 0; block < blocks; block++) {
            client.fetch(channel, block, size);
        }
        System.out.printf(
                "%s: stored and fetched %,d blocks of %,d B; every checksum matched%n",
                Transport.RDMA.describe(channel), blocks, size);
        channel.close().sync();
    }
}
