package dev.nettyrdma.connect;

import dev.nettyrdma.provider.Adapters;
import dev.nettyrdma.provider.MsgProvider;
import dev.nettyrdma.provider.PathSettings;
import dev.nettyrdma.provider.Provider;
import dev.nettyrdma.stream.Hello;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.concurrent.ScheduledExecutorService;
import org.jspecify.annotations.Nullable;

/** What one end's provider list and settings allow a stream to do. A stream moves only if both ends have terms. */
final class MoveTerms {
    /**
     * Makes every stream on connected endpoints movable, and treats its link as one that can fail. It lets tests move streams on a
     * machine with no RDMA device.
     */
    static volatile boolean onAnyLink;

    private MoveTerms() {}

    /**
     * A client's terms.
     *
     * @param timers runs its tasks on the connection's loop
     * @param dialled the address that the application has dialled
     * @param bound the address that it has bound, or null if that is any
     * @param tcp the provider that needs no device, or null if that is not listed
     * @param mapped whether the first link goes to a twin of the dialled address
     */
    record OfClient(
            PathSettings settings,
            ScheduledExecutorService timers,
            InetSocketAddress dialled,
            @Nullable InetAddress bound,
            @Nullable MsgProvider tcp,
            boolean mapped) {
        Hello announce(Hello hello) {
            return hello.with(Hello.MOVES | (mapped ? Hello.MAPPED : 0));
        }

        InetSocketAddress asTheApplicationSees(InetSocketAddress local) {
            return mapped ? settings.addressMap().ordinaryOf(local) : local;
        }
    }

    /**
     * A server's terms for one client.
     *
     * @param wildcards what a listener must bind to serve every address
     * @param tcpListener the address of the listener that takes this client's joins over tcp, or null if none does
     */
    record OfServer(
            PathSettings settings,
            List<InetAddress> wildcards,
            @Nullable InetSocketAddress tcpListener) {}

    /** Tells whether a stream that starts on this provider may move, at an end with this list. */
    static boolean allows(Provider first, List<Provider> listed, PathSettings settings) {
        if (!(first instanceof MsgProvider connected)) {
            return false;
        }
        int fabric = listed.indexOf(Adapters.PROVIDER);
        return connected.usesVerbsDevice()
                || onAnyLink
                || (fabric >= 0
                        && fabric < listed.indexOf(first)
                        && !settings.adapters().isEmpty());
    }

    /** Tells whether a stream with this address may move. One on loopback was meant to stay on its host. */
    static boolean allows(InetSocketAddress address) {
        return onAnyLink || !address.getAddress().isLoopbackAddress();
    }

    /** Returns the listed provider that has connected endpoints and needs no device, or null. */
    static @Nullable MsgProvider tcpIn(List<Provider> listed) {
        for (Provider provider : listed) {
            if (provider instanceof MsgProvider connected && !connected.usesVerbsDevice()) {
                return connected;
            }
        }
        return null;
    }
}
