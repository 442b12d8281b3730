package dev.nettyrdma.msg;

import dev.nettyrdma.provider.FabricProvider;
import dev.nettyrdma.stream.Hello;
import dev.nettyrdma.stream.Link;
import java.io.IOException;
import java.net.InetSocketAddress;
import org.jspecify.annotations.Nullable;

/**
 * A {@link Link} with the methods that set it up. Every link is set up through a connected endpoint, although its
 * frames may then travel on another. The outcome of the handshake goes to the link's {@link LinkOwner}.
 */
public interface EndpointLink extends Link {
    /** Returns the provider that carries the frames. */
    FabricProvider provider();

    /** Returns the name of the RDMA device that carries the frames, or null if there is none. Any thread may call this. */
    @Nullable
    String device();

    /** Starts the client's side of the handshake. The link adds whatever the peer must know of it to the hello. */
    void connect(InetSocketAddress remote, Hello hello) throws IOException;

    /** Accepts the connection request that the endpoint was opened for, and sends the server's hello. */
    void accept(Hello answer) throws IOException;

    /** Returns the connected endpoint's own address, or null if the provider cannot say yet. */
    @Nullable
    InetSocketAddress localAddress();

    /**
     * Reads the link's queues, where that is worthwhile, before writes are merged into a frame. A merged write succeeds
     * before it is sent, so a disconnect that has already arrived should be noticed first.
     *
     * @param shortOfSlots whether the writer will stall unless credits have arrived
     */
    void pollBeforeMerging(boolean shortOfSlots);
}
