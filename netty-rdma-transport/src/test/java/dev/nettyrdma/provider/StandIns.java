package dev.nettyrdma.provider;

import dev.nettyrdma.fabric.Info;
import java.io.IOException;

/** Makes providers for tests: those that this machine has no device for, and real ones whose hooks a test can see. */
public final class StandIns {
    /** The code for efa, on libfabric's reliable datagrams over TCP. */
    public static final RdmProvider EFA = new EfaProvider("tcp;ofi_rxm");

    private StandIns() {}

    /** Runs as each endpoint opens. It may replace the endpoint's hooks, or refuse the endpoint by throwing. */
    public interface Interceptor {
        RdmHooks apply(RdmHooks hooks) throws IOException;
    }

    /** Returns a provider that is like the real one, except for what the interceptor does. */
    public static RdmProvider intercepting(RdmProvider real, Interceptor interceptor) {
        int frameSize = real.geometry().smallSlotSize();
        return new RdmProvider(real.name(), real.fabricName(), real.offerCode(), frameSize, real.inPlaceThreshold()) {
            @Override
            Info discover() throws IOException {
                return Catalog.template(real);
            }

            @Override
            public <T> T openEndpoint(Info info, EndpointOpener<T> opener) throws IOException {
                return real.openEndpoint(info, hooks -> opener.open(interceptor.apply(hooks)));
            }

            @Override
            public boolean canBeBlockedByDeadPeer() {
                return real.canBeBlockedByDeadPeer();
            }

            @Override
            String whyMissing() {
                return real.whyMissing();
            }
        };
    }
}
