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
import java.util.function.BooleanSupplier;

/**
 * Carries a channel that is registered with a loop other than its connection's home loop. A libfabric endpoint cannot
 * leave the domain of the loop that made it, so the connection stays there. A hidden second channel on the home loop,
 * the <em>twin</em>, takes it over, and this class relays bytes, user events and one-sided operations between the owner
 * and the twin.
 */
public final class RelayCarrier extends HiddenChannelCarrier implements OneSidedCarrier {
    /**
     * The hidden channel that has taken over the connection. Except for the first two, its methods are called on the
     * home loop.
     */
    public interface Twin {
        SocketChannel channel();

        /** Tells the twin how to find out whether the owner has flushed bytes that have yet to reach it. */
        void setRelayHasMore(BooleanSupplier hasMore);

        /** Tells whether the twin is active, and its connection has broken. */
        boolean isBroken();

        /** Exposes a region on the twin's connection, and reports any failure through the promise. */
        void expose(Region region, Promise<Region.Key> promise);

        /**
         * Queues a transfer on the twin's connection, taking ownership of it. Any failure is reported through the
         * transfer.
         */
        void submit(Transfer transfer);
    }

    private final Twin twin;
    private final Output output;
    private volatile boolean twinBroken;

    private RelayCarrier(CarrierOwner owner, Twin twin, Provider provider, long startOffset) {
        super(owner, twin.channel(), provider);
        this.twin = twin;
        output = new Output(startOffset);
        twin.setRelayHasMore(() -> output.hasLeftBytes() || hidden.calls.hasQueued());
        twin.channel().pipeline().addFirst(new EventsAsInput());
    }

    /**
     * Registers a twin with a connection's home loop, and returns the carrier that relays through it.
     *
     * @param twin a channel that takes over the connection when it is registered
     * @param startOffset how many bytes the owner has given to the connection so far
     */
    public static RelayCarrier start(CarrierOwner owner, Twin twin, StreamCarrier connection, long startOffset) {
        RelayCarrier relay = new RelayCarrier(owner, twin, connection.provider(), startOffset);
        connection.home().register(relay.hidden.newPromise()).addListener(registered -> {
            if (!registered.isSuccess()) {
                connection.discardInputAfterHomeLoop();
                relay.hidden.onClosed();
            }
        });
        // Sends from before the move may still be reading the owner's buffers. The twin completes this empty write only
        // after they have finished, which marks their bytes as released.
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
        // The twin orders a transfer after the bytes that it has been given. So all that were flushed earlier must go
        // to it first, even beyond the usual limit on unreleased bytes.
        output.takeUpTo(flushed, flushedEnd);
        hidden.calls.run(() -> twin.submit(transfer));
    }

    private final class Output extends HiddenChannelOutput {
        Output(long startOffset) {
            super(RelayCarrier.this.hidden, startOffset);
        }

        /**
         * Returns true, because the twin's close passes its stream the bytes that fit the peer's window, just as
         * the owner's close does without a relay.
         */
        @Override
        public boolean releasesPromptly() {
            return true;
        }

        /**
         * Checks whether the write failed because the connection broke. A twin that is not reading may not have
         * reported that through its pipeline.
         */
        @Override
        void onWriteFailed() {
            twinBroken = twin.isBroken();
        }
    }

    /**
     * Turns the twin's user events, such as the notice of a one-sided write, into reads, so that they are queued in
     * order with its bytes. Half-close events are not relayed, because the owner fires its own.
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
