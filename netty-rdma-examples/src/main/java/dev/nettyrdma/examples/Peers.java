package dev.nettyrdma.examples;

import com.sun.net.httpserver.HttpServer;
import dev.nettyrdma.RdmaConfig;
import dev.nettyrdma.RdmaEventLoopGroup;
import io.netty.channel.ChannelHandler;
import io.netty.channel.EventLoopGroup;
import io.netty.util.NetUtil;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options that say which ends of an example run here: both, unless it is told to listen or to connect. */
public final class Peers {
    /** The server of an example. */
    public interface Server {
        /** Returns the address with its port. */
        InetSocketAddress start(EventLoopGroup group, InetSocketAddress address) throws Exception;
    }

    /** The client of an example. */
    public interface Client {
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
        RdmaConfig.builder().providers(providers);
        System.setProperty("dev.nettyrdma.providers", providers);
    }

    public @Nullable InetSocketAddress listen() {
        if (listen != null && connect != null) {
            throw new IllegalArgumentException("give --listen or --connect, not both");
        }
        return listen;
    }

    public @Nullable InetSocketAddress connect() {
        return connect;
    }

    /** For a command that does not call {@link #run}. */
    public void refuseMetrics() {
        if (metricsPort != null) {
            throw new IllegalArgumentException("this command serves no metrics; leave --metrics-port out");
        }
    }

    /** Runs a server with this handler for its children, a client, or both. */
    public void run(Transport transport, ChannelHandler childHandler, Client client) throws Exception {
        Server server = (group, address) -> (InetSocketAddress) transport
                .server(group)
                .childHandler(childHandler)
                .bind(address)
                .sync()
                .channel()
                .localAddress();
        run(transport, server, client);
    }

    /** Runs a server, a client, or both, each on a loop of its own. */
    public void run(Transport transport, Server server, Client client) throws Exception {
        InetSocketAddress serveAt = listen();
        EventLoopGroup servers = transport.newGroup(1);
        EventLoopGroup clients = transport.newGroup(1);
        try (AutoCloseable metrics = serveMetrics(connect == null ? servers : clients)) {
            InetSocketAddress address = connect != null
                    ? connect
                    : server.start(
                            servers, serveAt != null ? serveAt : new InetSocketAddress(HostAndPort.thisMachine(), 0));
            if (serveAt == null) {
                client.run(clients, address);
            } else {
                System.out.println("Listening on " + format(address));
                servers.terminationFuture().sync();
            }
        } finally {
            transport.finish(clients);
            transport.finish(servers);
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
