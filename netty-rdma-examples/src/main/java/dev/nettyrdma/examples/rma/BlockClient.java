package dev.nettyrdma.examples.rma;

import dev.nettyrdma.RdmaChannel;
import dev.nettyrdma.RdmaRemoteRegion;
import io.netty.bootstrap.Bootstrap;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.EventLoopGroup;
import io.netty.handler.codec.ByteToMessageDecoder;
import java.io.EOFException;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/**
 * Stores blocks in a {@link BlockServer}'s memory with one-sided writes, and fetches them with one-sided reads. Each
 * method waits for its outcome, so call them from one thread that is not an event loop.
 */
public final class BlockClient {
    private static final int TIMEOUT_SECONDS = 60;

    private final RdmaChannel channel;
    private final ReplyDecoder replies;

    private BlockClient(RdmaChannel channel, ReplyDecoder replies) {
        this.channel = channel;
        this.replies = replies;
    }

    /** Connects on an {@link dev.nettyrdma.RdmaEventLoopGroup}. */
    public static BlockClient connect(EventLoopGroup group, InetSocketAddress server) throws InterruptedException {
        ReplyDecoder replies = new ReplyDecoder();
        Channel channel = new Bootstrap()
                .group(group)
                .channel(RdmaChannel.class)
                .handler(replies)
                .connect(server)
                .sync()
                .channel();
        return new BlockClient((RdmaChannel) channel, replies);
    }

    public RdmaChannel channel() {
        return channel;
    }

    /** Returns the size of the server's store in bytes. */
    public long storeSize() throws Exception {
        return store().length();
    }

    private RdmaRemoteRegion store() throws Exception {
        return replies.store.get(TIMEOUT_SECONDS, TimeUnit.SECONDS);
    }

    /** Writes a block of random bytes at {@code number * size}, and waits for the server to verify its checksum. */
    public void put(long number, int size) throws Exception {
        CompletableFuture<Boolean> intact = new CompletableFuture<>();
        replies.blockIntact = intact;
        // The last argument is a notice. With one, the server gets an RdmaWriteEvent once the block is in place.
        channel.writeRemote(store(), number * size, Blocks.random(channel.alloc(), size, number), number)
                .sync();
        if (!intact.get(TIMEOUT_SECONDS, TimeUnit.SECONDS)) {
            throw new IOException("block " + number + " arrived with a wrong checksum; is another client storing too?");
        }
    }

    /** Reads the block at {@code number * size}, and verifies its checksum. The server's handlers take no part. */
    public void fetch(long number, int size) throws Exception {
        ByteBuf block = channel.alloc().directBuffer(size);
        try {
            channel.readRemote(store(), number * size, block, size).sync();
            if (!Blocks.isIntact(block.nioBuffer())) {
                throw new IOException(
                        "block " + number + " came back with a wrong checksum; is another client storing too?");
            }
        } finally {
            block.release();
        }
    }

    /** Reads what the server sends on the byte stream: the store's descriptor, and then a byte for each block written. */
    private static final class ReplyDecoder extends ByteToMessageDecoder {
        final CompletableFuture<RdmaRemoteRegion> store = new CompletableFuture<>();
        volatile CompletableFuture<Boolean> blockIntact = new CompletableFuture<>();

        @Override
        protected void decode(ChannelHandlerContext ctx, ByteBuf in, List<Object> out) {
            if (store.isDone()) {
                blockIntact.complete(in.readBoolean());
            } else if (in.readableBytes() >= RdmaRemoteRegion.ENCODED_LENGTH) {
                store.complete(RdmaRemoteRegion.decode(in));
            }
        }

        @Override
        public void channelInactive(ChannelHandlerContext ctx) throws Exception {
            super.channelInactive(ctx);
            exceptionCaught(ctx, new EOFException("the server closed the connection; its output says why"));
        }

        @Override
        public void exceptionCaught(ChannelHandlerContext ctx, Throwable cause) {
            store.completeExceptionally(cause);
            blockIntact.completeExceptionally(cause);
        }
    }
}
