package dev.nettyrdma.connect;

import dev.nettyrdma.fabric.Info;
import dev.nettyrdma.msg.LinkFactory;
import dev.nettyrdma.provider.AddressMap;
import dev.nettyrdma.provider.MsgProvider;
import dev.nettyrdma.provider.Provider;
import dev.nettyrdma.stream.Hello;
import dev.nettyrdma.stream.Rejection;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.jspecify.annotations.Nullable;

/** Decides which requests a {@link Listener} takes, and on what terms. Any thread may ask what it serves. */
final class Admission {
    private final BindRequest bind;
    private final int port;
    private final List<Provider> served = new CopyOnWriteArrayList<>();

    Admission(BindRequest bind, int port) {
        this.bind = bind;
        this.port = port;
    }

    void serve(Provider provider) {
        served.add(provider);
    }

    /** Returns the providers that are served, in the order in which they were listed. */
    List<Provider> served() {
        return bind.rules().all().stream().filter(served::contains).toList();
    }

    /** Turns an event into a request, or fails with what to tell the client. It does not look at a join's ticket. */
    ConnectRequest check(ListeningEndpoint endpoint, Info info, Hello hello, byte[] data) throws Hello.Unacceptable {
        InetSocketAddress client = info.destination();
        AddressMap map = bind.paths().addressMap();
        List<Provider> listed = client == null
                ? bind.rules().all()
                : bind.rules()
                        .forConnection((hello.has(Hello.MAPPED) ? map.ordinaryOf(client) : client).getAddress(), port);
        boolean isJoin = hello.has(Hello.JOIN);
        if (isJoin ? !hello.supportsMoves() || hello.has(Hello.HAS_OFFER) : bind.joinsOnly()) {
            throw new Hello.Unacceptable(Rejection.MALFORMED, "it is no proper join");
        }
        LinkFactory links = LinkFactories.forRequest(
                endpoint.provider(), hello, data, wanted -> served.contains(wanted) && listed.contains(wanted));
        if (endpoint.provider().usesVerbsDevice()) {
            InetSocketAddress local = info.source();
            if (hello.has(Hello.MAPPED) && !isBoundToTwinOf(local)) {
                throw new Hello.Unacceptable(Rejection.PROVIDER, "it means to reach another address's server");
            }
            String barred = bind.paths().devices().whyNot(info.domainName(), local == null ? null : local.getAddress());
            if (barred != null) {
                throw new Hello.Unacceptable(Rejection.DEVICE, barred);
            }
        }
        MsgProvider tcp = MoveTerms.tcpIn(listed);
        boolean movable = !isJoin
                && MoveTerms.allows(links.provider(), listed, bind.paths())
                && MoveTerms.allows(bind.address())
                && (client == null || MoveTerms.allows(client));
        MoveTerms.OfServer terms = movable
                ? new MoveTerms.OfServer(
                        bind.paths(), bind.wildcards(), tcp != null && served.contains(tcp) ? endpoint.address() : null)
                : null;
        return new ConnectRequest(endpoint, info, hello, links, map, terms);
    }

    /** Tells whether a client that came here for the ordinary twin of this address has found the server that it dialled. */
    private boolean isBoundToTwinOf(@Nullable InetSocketAddress local) {
        InetAddress own = bind.address().getAddress();
        return own.isAnyLocalAddress()
                || (local != null && bind.paths().addressMap().twinsOf(own).contains(local.getAddress()));
    }
}
