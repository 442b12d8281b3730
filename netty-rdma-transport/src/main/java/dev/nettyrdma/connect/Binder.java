package dev.nettyrdma.connect;

import dev.nettyrdma.fabric.Errno;
import dev.nettyrdma.fabric.FabricException;
import dev.nettyrdma.provider.Adapter;
import dev.nettyrdma.provider.Adapters;
import dev.nettyrdma.provider.Catalog;
import dev.nettyrdma.provider.DeviceFilter;
import dev.nettyrdma.provider.FabricProvider;
import dev.nettyrdma.provider.FallbackLog;
import dev.nettyrdma.provider.MsgProvider;
import dev.nettyrdma.provider.Provider;
import java.io.IOException;
import java.net.BindException;
import java.net.Inet4Address;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Binds the providers of a new {@link Listener} to one port number, and leaves out those that cannot be used. */
final class Binder {
    /** How many ephemeral ports a bind to port 0 tries, to find one that is free with every provider. */
    private static final int PORT_ATTEMPTS = 16;

    final List<ListeningEndpoint> endpoints = new ArrayList<>();
    final List<Provider> bound = new ArrayList<>();

    /** The providers whose port is taken, where the plain socket's is enough to start with. */
    final List<FabricProvider> busy = new ArrayList<>();

    final Map<Provider, IOException> failures = new LinkedHashMap<>();

    @Nullable
    LocalEntrance entrance;

    /** Where verbs could not listen, for lack of a device with that address. */
    AwaitedAddresses awaited = new AwaitedAddresses();

    /** What each libfabric provider binds. */
    List<InetAddress> hosts;

    private final Listener listener;
    private final BindRequest request;
    private final Listener.PlainSocket plainSocket;

    private int port;

    Binder(Listener listener, BindRequest request, Listener.PlainSocket plainSocket) {
        this.listener = listener;
        this.request = request;
        this.plainSocket = plainSocket;
        hosts = request.hosts();
    }

    /** Binds, and returns the address with its port. After a failure nothing is left open. */
    InetSocketAddress bind() throws IOException {
        // The first provider to bind chooses an ephemeral port for all. Those that use TCP ports go first, since a port
        // is far more likely to be taken there than in the RDMA connection manager's own port space.
        List<Provider> order = request.providers().stream()
                .sorted(Comparator.comparing((Provider provider) -> !provider.usesTcpPorts())
                        .thenComparing(FabricProvider.class::isInstance))
                .toList();
        try {
            for (int attempt = 1; !bindAll(order); attempt++) {
                undo();
                if (request.address().getPort() != 0 || attempt == PORT_ATTEMPTS) {
                    break;
                }
            }
        } catch (RuntimeException e) {
            undo();
            throw e;
        }
        if (bound.isEmpty()) {
            IOException error =
                    new BindException("cannot listen on " + request.address() + ": " + FallbackLog.describe(failures));
            failures.values().forEach(error::addSuppressed);
            throw error;
        }
        if (!failures.isEmpty()) {
            Provider preferred = request.providers().stream()
                    .filter(failures::containsKey)
                    .findFirst()
                    .orElseThrow();
            if (takesMovingStreams()) {
                failures.put(
                        Adapters.PROVIDER,
                        new BindException(
                                "this is no RDMA interface's address, so connections start on tcp and move to the fabric"));
            }
            if (failures.size() > 1 || !takesMovingStreams()) {
                listener.count(Catalog.fallbackFrom(preferred));
                FallbackLog.report("Listening on", address(), bound, failures);
            }
        }
        return address();
    }

    /** Tells whether verbs is left out only because the address is an ordinary one, which keeps no stream from the fabric. */
    private boolean takesMovingStreams() {
        MsgProvider tcp = MoveTerms.tcpIn(bound);
        return failures.containsKey(Adapters.PROVIDER)
                && tcp != null
                && MoveTerms.allows(tcp, request.providers(), request.paths())
                && Adapters.current().ordinary().contains(request.address().getAddress());
    }

    private InetSocketAddress address() {
        return new InetSocketAddress(request.address().getAddress(), port);
    }

    /**
     * Binds every provider to one port. A libfabric provider that fails for a reason other than a taken port is
     * recorded in the failures and left out.
     *
     * @return false if the port is taken, or the {@code socket} provider failed for any reason. The caller must then
     *     undo the binds that succeeded
     */
    private boolean bindAll(List<Provider> providers) {
        port = request.address().getPort();
        failures.clear();
        awaited = new AwaitedAddresses();
        boolean sharing = false;
        for (Provider provider : providers) {
            try {
                if (LocalEntrance.isNeeded(provider, providers)) {
                    openEntrance((FabricProvider) provider);
                } else if (provider == Adapters.PROVIDER) {
                    listenOnAdapters();
                } else if (provider instanceof FabricProvider fabric) {
                    listen(fabric);
                } else {
                    port = plainSocket.bind(address()).getPort();
                    sharing = (request.sharesPort() || request.socketSuffices())
                            && request.address().getPort() != 0;
                    if (plainSocket.isForIpv4Alone() && request.address().getAddress() instanceof Inet4Address) {
                        hosts = List.of(request.address().getAddress());
                    }
                }
                bound.add(provider);
            } catch (IOException e) {
                failures.put(provider, e);
                if (!(provider instanceof FabricProvider fabric)) {
                    return false;
                }
                if (hasErrno(e, Errno.ADDRESS_IN_USE)) {
                    failures.put(provider, request.sharesPort() ? cannotShare(e, provider, sharing) : e);
                    if (!sharing) {
                        return false;
                    }
                    busy.add(fabric);
                }
            }
        }
        return true;
    }

    private static IOException cannotShare(IOException inUse, Provider provider, boolean sharing) {
        IOException error = new BindException(inUse.getMessage() + ", and SO_REUSEPORT cannot share it on " + provider
                + (sharing
                        ? "; this one takes it when it is free"
                        : "; list the socket provider, or use another port"));
        error.initCause(inUse);
        return error;
    }

    private static boolean hasErrno(IOException failure, Errno errno) {
        return failure.getCause() instanceof FabricException error && error.errno() == errno;
    }

    /**
     * Opens the endpoints that take a provider's requests, unless they are already open. The reliable-datagram providers
     * all take theirs over tcp, and so share its endpoints.
     */
    private void listen(FabricProvider provider) throws IOException {
        Catalog.require(provider);
        MsgProvider over = provider.connectsOver();
        if (endpoints.stream().anyMatch(endpoint -> endpoint.provider() == over)) {
            return;
        }
        try {
            openAll(over, hosts);
        } catch (IOException e) {
            // The kernel has IPv6, but some iWARP devices refuse it. They can still serve the IPv4 wildcard.
            InetAddress requested = request.address().getAddress();
            if (!hasErrno(e, Errno.ADDRESS_NOT_AVAILABLE)
                    || requested instanceof Inet6Address
                    || hosts.equals(List.of(requested))) {
                throw e;
            }
            openAll(over, List.of(requested));
        }
    }

    /** Listens with verbs on the address and on its twins. One of them is enough, and the others are awaited. */
    private void listenOnAdapters() throws IOException {
        int first = endpoints.size();
        InetAddress own = request.address().getAddress();
        IOException failure = null;
        for (InetAddress host : Stream.concat(Stream.of(own), request.paths().addressMap().twinsOf(own).stream())
                .distinct()
                .toList()) {
            try {
                checkDevice(host);
                if (host.equals(own)) {
                    listen(Adapters.PROVIDER);
                } else {
                    openAll(Adapters.PROVIDER, List.of(host));
                }
            } catch (IOException e) {
                if (hasErrno(e, Errno.ADDRESS_IN_USE)) {
                    closeFrom(first);
                    throw e;
                }
                failure = e;
                (host.equals(own) ? hosts : List.of(host)).forEach(awaited::add);
            }
        }
        if (failure != null && endpoints.size() == first) {
            throw failure;
        }
    }

    private void checkDevice(InetAddress host) throws BindException {
        Adapters.Survey survey = Adapters.current();
        Adapter adapter = survey.find(host);
        DeviceFilter devices = request.paths().devices();
        String barred = adapter != null ? devices.whyNot(adapter.device(), host) : devices.whyNone(survey);
        if (barred != null) {
            throw new BindException(barred);
        }
    }

    /** Opens the endpoints of a {@link LocalEntrance}. The first is enough, since a host may lack IPv6's loopback address. */
    private void openEntrance(FabricProvider provider) throws IOException {
        Catalog.require(provider);
        LocalEntrance made = new LocalEntrance(provider.connectsOver(), hosts);
        for (InetAddress host : made.hosts()) {
            try {
                endpoints.add(ListeningEndpoint.open(
                        listener, provider.connectsOver(), host, new InetSocketAddress(host, 0), request.backlog()));
                entrance = made;
            } catch (IOException e) {
                if (entrance == null) {
                    throw e;
                }
            }
        }
    }

    private void openAll(MsgProvider provider, List<InetAddress> addresses) throws IOException {
        int first = endpoints.size();
        try {
            for (InetAddress host : addresses) {
                endpoints.add(ListeningEndpoint.open(listener, provider, host, address(), request.backlog()));
                port = endpoints.getLast().address().getPort();
            }
        } catch (IOException e) {
            closeFrom(first);
            throw e;
        }
    }

    private void closeFrom(int first) {
        while (endpoints.size() > first) {
            endpoints.removeLast().closeNow();
        }
    }

    private void undo() {
        closeFrom(0);
        plainSocket.close();
        entrance = null;
        bound.clear();
        busy.clear();
    }
}
