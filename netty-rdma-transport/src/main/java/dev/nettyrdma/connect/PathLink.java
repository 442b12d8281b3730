package dev.nettyrdma.connect;

import static java.util.Objects.requireNonNull;

import dev.nettyrdma.fabric.Endpoint;
import dev.nettyrdma.msg.EndpointLink;
import dev.nettyrdma.msg.LinkFactory;
import dev.nettyrdma.msg.LinkOwner;
import dev.nettyrdma.msg.LoopDomain;
import dev.nettyrdma.path.Ends;
import dev.nettyrdma.provider.Diagnosis;
import dev.nettyrdma.stream.Leg;
import io.netty.buffer.ByteBuf;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** One link of a {@link Connection}. It passes the link's events to the stream's {@link Leg}, and has the connection dispatched. */
final class PathLink implements LinkOwner {
    final EndpointLink link;
    final Leg leg;
    private final Connection connection;

    /** Takes the private data of the handshake's end. */
    private Consumer<byte[]> handshake = data -> {};

    private @Nullable InetSocketAddress remote;
    private volatile @Nullable Ends ends;
    private @Nullable IOException failure;

    /** Opens the link. This takes over the endpoint, and closes it on failure. */
    PathLink(
            Connection connection,
            LoopDomain domain,
            Endpoint endpoint,
            LinkFactory.Prepared links,
            Function<EndpointLink, Leg> newLeg)
            throws IOException {
        this.connection = connection;
        link = links.open(domain, endpoint, this);
        leg = newLeg.apply(link);
    }

    /** Says whom the link is about to connect to, and what to do when it has. */
    void expect(@Nullable InetSocketAddress peer, Consumer<byte[]> onConnected) {
        remote = peer;
        handshake = onConnected;
    }

    /** Returns the link's two addresses, or null until it has connected. Any thread may call this. */
    @Nullable
    Ends ends() {
        return ends;
    }

    /** Returns the address that the link connects to, as far as it is known. */
    @Nullable
    InetSocketAddress remote() {
        return remote;
    }

    boolean isOnFabric() {
        return link.provider().usesVerbsDevice();
    }

    /** Returns why the link disconnected, or null if it has not. */
    @Nullable
    IOException failure() {
        return failure;
    }

    @Override
    public void onConnected(byte[] data) {
        InetSocketAddress local = link.localAddress();
        ends = local == null || remote == null ? null : new Ends(local.getAddress(), remote.getAddress());
        handshake.accept(data);
        connection.onLinkChanged();
    }

    @Override
    public void onFrame(ByteBuf frame) {
        leg.onFrame(frame);
        connection.onTraffic();
    }

    @Override
    public void onSent() {
        if (leg.onSent() || connection.oneSided() != null) {
            connection.notifyLater();
        }
    }

    @Override
    public void onOneSidedCompleted() {
        requireNonNull(connection.oneSided()).onOneSidedCompleted();
    }

    @Override
    public void onDisconnect(IOException cause) {
        failure = cause;
        leg.onDisconnect(cause, Diagnosis.isReset(cause));
        connection.onLinkChanged();
    }

    @Override
    public void onLinkClosed() {
        connection.onLinkChanged();
    }

    @Override
    public void onEndpointClosed() {
        connection.onEndpointClosed(this);
    }
}
