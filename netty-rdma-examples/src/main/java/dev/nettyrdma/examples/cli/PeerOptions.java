package dev.nettyrdma.examples.cli;

import com.sun.net.httpserver.HttpServer;
import dev.nettyrdma.RdmaConfig;
import dev.nettyrdma.RdmaEventLoopGroup;
import io.netty.channel.ChannelHandler;
import io.netty.channel.EventLoopGroup;
import io.netty.util.NetUtil;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/**
 * The options that the subcommands share, and the code that starts and stops an example's two ends accordingly. Both the
 * server and the client run in this process, unless {@code --listen} or {@code --connect} selects one.
 */
public final class PeerOptions {
    /** The server of an example. */
    public interface Server {
        /** Starts the server, and returns the address that it has bound, which has a real port if 0 was asked for. */
        SocketAddress start(EventLoopGroup group, InetSocketAddress address) throws Exception;
    }

    /** The client of an example. */
    public interface Client {
        /** Runs the client to its end, and prints its outcome. */
        void run(EventLoopGroup group, InetSocketAddress server) throws Exception;
    }

    @Option(
            names = "--listen",
            arity = "0..1",
            paramLabel = "HOST:PORT",
            converter = HostAndPort.class,
            description = "Be the server only. By default on this machine's RDMA or loopback address, port 7471.")
    private @Nullable InetSocketAddress listen;

    @Option(
            names = "--connect",
            paramLabel = "HOST:PORT",
            converter = HostAndPort.class,
            description = "Be the client only.")
    private @Nullable InetSocketAddress connect;

    @Option(names = "--metrics-port", paramLabel = "PORT", description = "Serve the counters to Prometheus.")
    private @Nullable Integer metricsPort;

    @Option(names = "--metrics-host", paramLabel = "HOST", description = "Where to serve them.")
    private InetAddress metricsHost = InetAddress.getLoopbackAddress();

    @Option(
            names = "--providers",
            paramLabel = "LIST",
            description = "The providers for rdma, in order, such as verbs,tcp.")
    void setProviders(String providers) {
        // The builder is used only to refuse an unknown name now, while it still counts as a mistake in the arguments.
        RdmaConfig.builder().providers(providers);
        System.setProperty("dev.nettyrdma.providers", providers);
    }

    /** Returns the address of {@code --listen}, or null. It refuses that option together with {@code --connect}. */
    public @Nullable InetSocketAddress listen() {
        if (listen != null && connect != null) {
            throw new IllegalArgumentException("give --listen or --connect, not both");
        }
        return listen;
    }

    /** Returns the address of {@code --connect}, or null. */
    public @Nullable InetSocketAddress connect() {
        return connect;
    }

    /** Refuses {@code --metrics-port}. Only {@link #run} serves metrics, so other commands would silently ignore it. */
    public void refuseMetrics() {
        if (metricsPort != null) {
            throw new IllegalArgumentException("this command serves no metrics; leave --metrics-port out");
        }
    }

    /** Runs an example whose server is just one sharable handler, which serves every accepted channel. */
    public void run(Transport transport, ChannelHandler childHandler, Client client) throws Exception {
        run(transport, (group, address) -> transport.listen(group, childHandler, address), client);
    }

    /**
     * Runs the server, the client, or both, each on an event loop of its own. It returns when the client has finished;
     * a server alone runs until the process is ended.
     */
    public void run(Transport transport, Server server, Client client) throws Exception {
        InetSocketAddress serveAt = listen();
        EventLoopGroup servers = transport.newGroup(1);
        EventLoopGroup clients = transport.newGroup(1);
        try (AutoCloseable metrics = serveMetrics(connect == null ? servers : clients)) {
            InetSocketAddress address = connect;
            if (address == null) {
                address = (InetSocketAddress) server.start(
                        servers, serveAt != null ? serveAt : new InetSocketAddress(HostAndPort.thisMachine(), 0));
            }
            if (serveAt == null) {
                client.run(clients, address);
            } else {
                System.out.println("Listening on " + format(address));
                servers.terminationFuture().sync();
            }
        } finally {
            transport.shutDown(clients);
            transport.shutDown(servers);
        }
    }

    private AutoCloseable serveMetrics(EventLoopGroup group) throws IOException {
        if (metricsPort == null) {
            return () -> {};
        }
        if (!(group instanceof RdmaEventLoopGroup rdma)) {
            throw new IllegalArgumentException("--metrics-port needs --transport rdma");
        }
        HttpServer server = MetricsServer.start(new InetSocketAddress(metricsHost, metricsPort), rdma.stats());
        System.out.println("Metrics at http://" + format(server.getAddress()) + "/metrics");
        return () -> server.stop(0);
    }

    private static String format(InetSocketAddress address) {
        return NetUtil.toSocketAddressString(NetUtil.toAddressString(address.getAddress()), address.getPort());
    }
}
