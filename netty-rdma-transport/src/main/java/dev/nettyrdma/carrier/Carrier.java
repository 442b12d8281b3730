package dev.nettyrdma.carrier;

import dev.nettyrdma.path.PathChange;
import dev.nettyrdma.provider.Provider;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Moves the bytes of one connected channel, its {@link CarrierOwner owner}. This interface covers the connection's life
 * cycle, and {@link #input} and {@link #output} are its two directions.
 *
 * <p>A carrier never calls the pipeline. When anything may have changed, it notifies the owner by calling
 * {@link CarrierOwner#onCarrierChange} on the owner's loop, and the owner then queries the carrier. Unless a method
 * says otherwise, it is called on the owner's loop.
 */
public interface Carrier {
    /** Returns the provider that carries the bytes. Any thread may call this. */
    Provider provider();

    /** Returns the address that the connection is bound to, or null if the provider cannot say. */
    @Nullable
    InetSocketAddress localAddress();

    CarrierInput input();

    CarrierOutput output();

    /** Applies the channel's options to the connection. This is called again whenever one of them changes. */
    void configure();

    /**
     * Schedules a call of {@link CarrierOwner#onCarrierChange}, so that the owner can continue work it has deferred.
     */
    void notifyLater();

    /** Starts or stops notifying the owner at least once a second, so that it can check a deadline of its own. */
    void setNotifyPeriodically(boolean on);

    /** Returns why the connection broke, or null if it has not. Input that arrived earlier may still be unread. */
    @Nullable
    IOException failure();

    /**
     * Tells whether the connection has broken. After a failed write, this can be true while {@link #failure} is still
     * null.
     */
    default boolean isBroken() {
        return failure() != null;
    }

    /** Returns the oldest move to another path that the owner has not been given, or null. */
    default @Nullable PathChange takeMove() {
        return null;
    }

    /** Stops notifying the owner until {@link #resume}, because the channel has been deregistered from its loop. */
    default void suspend() {}

    /** Starts notifying the owner again, because the channel has been registered again. */
    default void resume() {}

    /**
     * Tells whether the channel has been deregistered and given another loop, which must not use this carrier as it is.
     */
    default boolean isLeftBehind() {
        return false;
    }

    /**
     * Closes the connection. Any thread may call this.
     *
     * @param onClosed runs, on any thread, once the peer has received every byte or the connection has ended without
     *     that. It gets an error if bytes are in doubt and {@code SO_LINGER} is positive, and otherwise null
     */
    void close(Consumer<@Nullable IOException> onClosed);
}
