package dev.nettyrdma.examples.rma;

import dev.nettyrdma.RdmaChannel;
import dev.nettyrdma.RdmaRemoteRegion;
import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelHandlerContext;
import io.netty.handler.codec.ByteToMessageDecoder;
import java.io.EOFException;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** Stores and fetches blocks, one at a time, for a thread that may block. */
final class BlockClient extends ByteToMessageDecoder {
    private static final int PATIENCE_SECONDS = 60;

    private final CompletableFuture<RdmaRemoteRegion> store = new CompletableFuture<>();
    private volatile CompletableFuture<Boolean> verdict = new CompletableFuture<>();

    long storeSize() throws Exception {
        return store.get(PATIENCE_SECONDS, TimeUnit.SECONDS).length();
    }

    void store(RdmaChannel channel, long number, int size) throws Exception {
        CompletableFuture<Boolean> intact = new CompletableFuture<>();
        verdict = intact;
        channel.writeRemote(store.get(), number * size, Blocks.random(channel.alloc(), size, number), number)
                .sync();
        if (!intact.get(PATIENCE_SECONDS, TimeUnit.SECONDS)) {
            throw new IOException("block " + number + " arrived with a wrong checksum; is another client storing too?");
        }
    }

    void fetch(RdmaChannel channel, long number, int size) throws Exception {
        ByteBuf block = channel.alloc().directBuffer(size);
        try {
            channel.readRemote(store.get(), number * size, block, size).sync();
            if (!Blocks.isIntact(block.nioBuffer())) {
                throw new IOException(
                        "block " + number + " came back with a wrong checksum; is another client storing too?");
            }
        } finally {
            block.release();
        }
    }

    @Override
    protected void decode(ChannelHandlerContext ctx, ByteBuf in, List<Object> out) {
        if (store.isDone()) {
            verdict.complete(in.readBoolean());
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
        verdict.completeExceptionally(cause);
    }
}
