package dev.nettyrdma.testing;

import dev.nettyrdma.RdmaChannel;
import dev.nettyrdma.RdmaRegion;
import dev.nettyrdma.RdmaRemoteRegion;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import java.lang.foreign.MemorySegment;

/** Fills and checks regions with the {@link Pattern}. */
public final class Regions {
    private Regions() {}

    public static RdmaRegion patterned(int length, RdmaRegion.Access access) {
        RdmaRegion region = RdmaRegion.allocate(length, access);
        Pattern.append(view(region).clear(), 0, length);
        return region;
    }

    public static ByteBuf view(RdmaRegion region) {
        return Unpooled.wrappedBuffer(region.segment().asByteBuffer());
    }

    public static boolean isZero(RdmaRegion region) {
        return region.segment().mismatch(MemorySegment.ofArray(new byte[(int) region.length()])) == -1;
    }

    /**
     * Exposes a region to the peer, and returns the descriptor as the peer would decode it. One byte follows the grant
     * on the stream, in place of the message that would carry the descriptor, so the grant has arrived on return.
     */
    public static RdmaRemoteRegion share(RdmaRegion region, RdmaChannel owner, Recorder peer) throws Exception {
        RdmaRemoteRegion remote = Await.success(owner.expose(region)).getNow();
        long offset = peer.received();
        owner.writeAndFlush(Pattern.bytes(owner.alloc(), offset, 1));
        peer.awaitBytes(offset + 1);
        return RdmaRemoteRegion.decode(
                remote.encode(Unpooled.wrappedBuffer(new byte[64]).clear()));
    }
}
