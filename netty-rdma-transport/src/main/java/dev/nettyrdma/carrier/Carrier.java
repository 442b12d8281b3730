package dev.nettyrdma.carrier;

import dev.nettyrdma.provider.Provider;
import java.io.IOException;
import java.net.InetSocketAddress;
import org.jspecify.annotations.Nullable;

/**
 * Moves the bytes of one connected channel. This interface is the connection's life cycle, and its two directions are
 * {@link #input} and {@link #output}.
 *
 * <p>A carrier never calls the pipeline. When anything may have changed, it has the channel's loop call {@link
 * CarrierOwner#onCarrierChange}, and the channel then asks what it wants to know. Unless a method says otherwise, it is
 * called on the channel's loop.
 */
public interface Carrier {
    /** Returns the provider that carries the bytes. Any thread may ask. */
    Provider provider();

    /** Returns the address that the connection is bound to, or null if the provider cannot say. */
    @Nullable
    InetSocketAddress localAddress();

    CarrierInput input();

    CarrierOutput output();

    /** Applies the channel's options to the connection. This is called again whenever one of them changes. */
    void configure();

    /** Has the owner called on a later turn of its loop, for work that it has put off. */
    void notifyLater();

    /** Starts or stops calling the owner at least once a second, so that it can check a deadline of its own. */
    void setNotifyPeriodically(boolean on);

    /** Returns why the connection broke, or null if it has not. Input that arrived earlier may still be unread. */
    @Nullable
    IOException failure();

    /** Tells whether the connection has broken. A write can find that out before {@link #failure} has the reason. */
    default boolean isBroken() {
        return failure() != null;
    }

    /** Stops calling the owner until {@link #resume}, because the channel has been deregistered from its loop. */
    default void suspend() {}

    /** Starts calling the owner again, because the channel has been registered anew. */
    default void resume() {}

    /** Closes the connection, from any thread. The callback runs once the peer has every byte, or will get no more. */
    void close(Runnable onClosed);
}
