package dev.nettyrdma.connect;

import dev.nettyrdma.provider.Adapters;
import dev.nettyrdma.provider.AddressMap;
import dev.nettyrdma.provider.DeviceDiagnosis;
import dev.nettyrdma.provider.Diagnosis;
import dev.nettyrdma.provider.ListenerName;
import dev.nettyrdma.provider.MsgProvider;
import dev.nettyrdma.provider.Provider;
import dev.nettyrdma.provider.Routes;
import io.netty.util.NetUtil;
import java.io.IOException;
import java.net.ConnectException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayDeque;
import java.util.List;
import java.util.concurrent.ScheduledExecutorService;
import org.jspecify.annotations.Nullable;

/** Works out, for each attempt of a connect, where its link goes and whether its stream may move afterwards. */
final class FirstLink {
    private final FallbackConnector.Target target;
    private final List<Provider> providers;
    private final ScheduledExecutorService timers;

    /** The dialled address's twins that verbs has yet to try, or null before its first attempt. */
    private @Nullable ArrayDeque<InetAddress> twins;

    FirstLink(FallbackConnector.Target target, List<Provider> providers, ScheduledExecutorService timers) {
        this.target = target;
        this.providers = providers;
        this.timers = timers;
    }

    /** Returns where the next attempt over a provider goes, which is to a twin if the address map has one. */
    FallbackConnector.Target next(Provider provider) {
        if (provider != Adapters.PROVIDER) {
            return target;
        }
        AddressMap map = target.paths().addressMap();
        twins = twins != null
                ? twins
                : new ArrayDeque<>(map.twinsOf(target.remote().getAddress()));
        InetAddress twin = twins.poll();
        if (twin == null) {
            return target;
        }
        InetSocketAddress local = target.local();
        if (local != null && !map.twinsOf(local.getAddress()).isEmpty()) {
            local = new InetSocketAddress(ListenerName.wildcardLike(twin), local.getPort());
        }
        return target.at(new InetSocketAddress(twin, target.remote().getPort()), local);
    }

    /** Adds to a failure which twin it is of, after that of the twins before. */
    static IOException atTwin(InetSocketAddress twin, IOException cause, @Nullable IOException earlier) {
        String own = "at the twin " + NetUtil.toAddressString(twin.getAddress()) + " of dev.nettyrdma.addressMap: "
                + cause.getMessage();
        return Diagnosis.reworded(cause, earlier == null ? own : earlier.getMessage() + "; " + own);
    }

    /** Tells whether the provider has another address to try. */
    boolean hasMore(Provider provider) {
        return provider == Adapters.PROVIDER && twins != null && !twins.isEmpty();
    }

    /** Tells whether a stream that goes without this provider now can still move to it. */
    private boolean canMoveLaterTo(Provider provider) {
        MsgProvider tcp = MoveTerms.tcpIn(providers);
        return provider == Adapters.PROVIDER && tcp != null && MoveTerms.allows(tcp, providers, target.paths());
    }

    /** Returns why an attempt is sure to fail, where finding that out on a helper thread would only delay tcp. Otherwise null. */
    @Nullable
    IOException whyPointless(Provider provider, FallbackConnector.Target dialled) {
        if (!canMoveLaterTo(provider)) {
            return null;
        }
        try {
            InetSocketAddress local = dialled.local();
            InetAddress source = local == null || local.getAddress().isAnyLocalAddress()
                    ? Routes.sourceFor(dialled.remote())
                    : local.getAddress();
            return Adapters.current().ordinary().contains(source)
                    ? new ConnectException("the local address " + DeviceDiagnosis.notOnDevice(source))
                    : null;
        } catch (IOException e) {
            return null; // The attempt reports it.
        }
    }

    /** Tells whether an address may well be a Service's or a translated one, so that verbs is not worth a long wait. */
    boolean isDoubtful(Provider provider, InetSocketAddress remote) {
        return canMoveLaterTo(provider)
                && remote.equals(target.remote())
                && !RecentFailures.cannotMove(remote)
                && !Adapters.current().isOnLink(remote.getAddress())
                && !RecentFailures.hasAnswered(provider, remote);
    }

    /** Returns how a stream that starts on this provider may move, or null if it may not. */
    MoveTerms.@Nullable OfClient terms(Provider provider, FallbackConnector.Target dialled) {
        if (!MoveTerms.allows(provider, providers, target.paths()) || !MoveTerms.allows(target.remote())) {
            return null;
        }
        InetSocketAddress local = target.local();
        return new MoveTerms.OfClient(
                target.paths(),
                timers,
                target.remote(),
                local == null || local.getAddress().isAnyLocalAddress() ? null : local.getAddress(),
                MoveTerms.tcpIn(providers),
                !dialled.remote().equals(target.remote()));
    }
}
