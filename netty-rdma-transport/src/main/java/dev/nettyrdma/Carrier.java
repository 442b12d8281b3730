package dev.nettyrdma;

import dev.nettyrdma.rma.Region;
import dev.nettyrdma.rma.Transfer;
import dev.nettyrdma.stream.Source;
import io.netty.buffer.ByteBuf;
import io.netty.channel.EventLoop;
import io.netty.util.concurrent.Promise;
import java.io.IOException;
import java.net.InetSocketAddress;
import org.jspecify.annotations.Nullable;

/**
 * What moves the bytes of a connected {@link RdmaChannel}. It calls no handler: it has the channel's loop call {@link
 * RdmaChannel#onCarrierChange}, and the channel then asks what has changed.
 */
interface Carrier {
    String provider();

    @Nullable
    InetSocketAddress localAddress();

    /** Takes note of the channel's options, which may have changed. */
    void configure();

    /** Has the channel told of a change on a later turn of its loop. */
    void notifyLater();

    /** Has the channel told of a change at least once a second, or ends that. */
    void setHeartbeat(boolean on);

    boolean hasInput();

    /** Hands over the oldest input if that is a user event. Ask this before each read. */
    @Nullable
    Object readEvent();

    /** Hands over the oldest input, as it arrived. */
    @Nullable
    ByteBuf read();

    /** Hands over as much input as the target has room for. */
    void readInto(ByteBuf target);

    /** The channel has stopped reading for now, or wants to start. */
    void onReadComplete();

    /** Drops the input, now and from now on. */
    void shutdownInput();

    /** Tells whether the peer has sent its last byte. Ask this before {@link #failure} and {@link #hasInput}. */
    boolean hasInputEnded();

    /** Returns why the connection broke, if it has. Input may remain. */
    @Nullable
    IOException failure();

    /** Tells whether the connection has broken. A write may find that before {@link #failure} has the reason. */
    default boolean isBroken() {
        return failure() != null;
    }

    /** Takes as much as can be sent now. */
    void write(Source source) throws IOException;

    /** Tells whether bytes are about to leave, and the channel will be told when they have. */
    default boolean isMerging() {
        return false;
    }

    /** Copies a whole buffer behind those bytes, or returns false. {@link #write} does the same. */
    default boolean merge(ByteBuf buffer) {
        return false;
    }

    /** Takes as much as can be delivered whether or not the peer reads. No write follows. */
    void writeLast(Source source) throws IOException;

    /** Tells whether what has been taken will be released soon, even if the peer is not reading. */
    boolean finishesWrites();

    /** Returns how many bytes have been taken since the connection began. */
    long takenBytes();

    /** Returns how many of the bytes taken no longer need the writer's buffers. */
    long releasedBytes();

    void shutdownOutput();

    /** Gives the peer the use of a region. */
    void expose(Region region, Promise<Region.Key> promise) throws IOException;

    /** Takes over a transfer, unless this fails. It has its turn behind the flushed messages. */
    void submit(Transfer transfer, FlushedWrites flushed) throws IOException;

    /** Closes, from any thread. The callback runs when the peer has everything, or will get no more. */
    void close(Runnable onClosed);

    /** The channel has left its loop, and is told of no changes until {@link #resume}. */
    void suspend();

    /** Tells whether this thread may use the carrier only after {@link #resume}. */
    default boolean isOutOfReach() {
        return false;
    }

    /** The channel is on this loop now. Returns what carries it from now on. */
    Carrier resume(EventLoop loop);
}
