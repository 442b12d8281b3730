package dev.nettyrdma;

import org.jspecify.annotations.Nullable;

/**
 * The user event that says that a channel's bytes now take another path: another adapter, or another provider. It needs no
 * handling, since no byte is lost and the channel's addresses stay as they are.
 *
 * <p>It is fired on the channel's event loop, at both ends and whether or not the channel is reading. Any thread may use it
 * afterwards.
 *
 * @param previousProvider the provider that carried the channel before
 * @param previousDevice its RDMA device, or null if it used none
 * @param provider the provider that carries the channel now
 * @param device its RDMA device, or null if it uses none
 * @param reason why the channel has moved, for people to read
 */
public record RdmaPathEvent(
        String previousProvider,
        @Nullable String previousDevice,
        String provider,
        @Nullable String device,
        String reason) {}
