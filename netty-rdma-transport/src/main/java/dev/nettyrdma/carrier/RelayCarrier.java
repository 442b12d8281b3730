package dev.nettyrdma.carrier;

import dev.nettyrdma.provider.Provider;
import dev.nettyrdma.rma.Region;
import dev.nettyrdma.rma.Transfer;
import dev.nettyrdma.stream.Source;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.socket.ChannelInputShutdownEvent;
import io.netty.channel.socket.ChannelInputShutdownReadComplete;
import io.netty.channel.socket.ChannelOutputShutdownEvent;
import io.netty.channel.socket.SocketChannel;
import io.netty.util.concurrent.Promise;
import java.io.IOException;

/**
 * Carries a channel that has moved away from the loop that made its connection. An endpoint cannot leave its domain, so
 * the connection stays where it is with a hidden second channel, the <em>twin</em>, and everything is relayed through that.
 */
public final class RelayCarrier extends HiddenChannelCarrier implements OneSidedCarrier {
    /** The hidden channel that has taken over the connection. Its methods are called on its own loop. */
    public interface Twin {
        SocketChannel channel();

        /** Tells whether the twin is active, and its connection has broken. */
        boolean isBroken();

        /** Exposes a region on the twin's connection, and reports any failure through the promise. */
        void expose(Region region, Promise<Region.Key> promise);

        /** Takes over a transfer, and reports any failure through it. */
        void submit(Transfer transfer);
    }

    private final Twin twin;
    private final Output output;
    private volatile boolean twinBroken;

    private RelayCarrier(CarrierOwner owner, Twin twin, Provider provider, long firstByte) {
        super(owner, twin.channel(), provider);
        this.twin = twin;
        output = new Output(firstByte);
        twin.channel().pipeline().addFirst(new EventsAsInput());
    }

    /**
     * Registers a twin on a connection's home loop, and returns the carrier that leads there.
     *
     * @param twin a channel that takes over the connection when it is registered
     * @param firstByte how many bytes the owner has given to the connection so far
     */
    public static RelayCarrier start(CarrierOwner owner, Twin twin, StreamCarrier connection, long firstByte) {
        RelayCarrier relay = new RelayCarrier(owner, twin, connection.provider(), firstByte);
        connection.home().register(relay.hidden.newPromise()).addListener(registered -> {
            if (!registered.isSuccess()) {
                relay.hidden.onClosed();
            }
        });
        // The promise of this empty write tells when the sends from before the move have finished.
        relay.output.send(Unpooled.EMPTY_BUFFER);
        return relay;
    }

    @Override
    public CarrierOutput output() {
        return output;
    }

    @Override
    public boolean isBroken() {
        return failure() != null || twinBroken;
    }

    @Override
    public void expose(Region region, Promise<Region.Key> promise) {
        hidden.calls.run(() -> twin.expose(region, promise));
    }

    @Override
    public void submit(Transfer transfer, Source flushed, long flushedEnd) throws IOException {
        // The twin keeps transfers and bytes in order, so it must get the earlier bytes first, however many they are.
        output.takeUpTo(flushed, flushedEnd);
        hidden.calls.run(() -> twin.submit(transfer));
    }

    private final class Output extends HiddenChannelOutput {
        Output(long firstByte) {
            super(RelayCarrier.this.hidden, firstByte);
        }

        /** The twin's close hands its stream all that the peer's window has room for, as the owner's would have. */
        @Override
        public boolean releasesPromptly() {
            return true;
        }

        /** A twin that is not reading reports no failure, so the write that finds one has to look. */
        @Override
        void onWriteFailed() {
            twinBroken = twin.isBroken();
        }
    }

    /**
     * Queues the twin's user events, such as the notice of a one-sided write, in order with its bytes. The events of a
     * half-close stay behind, because the owner fires its own.
     */
    private static final class EventsAsInput extends ChannelInboundHandlerAdapter {
        @Override
        public void userEventTriggered(ChannelHandlerContext ctx, Object event) {
            if (event instanceof ChannelInputShutdownEvent
                    || event instanceof ChannelInputShutdownReadComplete
                    || event instanceof ChannelOutputShutdownEvent) {
                ctx.fireUserEventTriggered(event);
            } else {
                ctx.fireChannelRead(event);
            }
        }
    }
}
