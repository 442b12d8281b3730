package dev.nettyrdma.channel;

import dev.nettyrdma.carrier.RelayCarrier;
import dev.nettyrdma.rma.Region;
import dev.nettyrdma.rma.Transfer;
import io.netty.channel.socket.SocketChannel;
import io.netty.util.concurrent.Promise;
import java.util.function.BooleanSupplier;

/** Adapts the core of a twin channel to the interface that a {@link RelayCarrier} needs. */
record RelayTwin(SocketChannelCore core) implements RelayCarrier.Twin {
    @Override
    public SocketChannel channel() {
        return (SocketChannel) core.channel;
    }

    @Override
    public void setRelayHasMore(BooleanSupplier hasMore) {
        core.setRelayHasMore(hasMore);
    }

    @Override
    public boolean isBroken() {
        return core.isActive() && core.carrier().isBroken();
    }

    @Override
    public void expose(Region region, Promise<Region.Key> promise) {
        OneSidedCalls.expose(core, region, promise);
    }

    @Override
    public void submit(Transfer transfer) {
        OneSidedCalls.submit(core, transfer);
    }
}
