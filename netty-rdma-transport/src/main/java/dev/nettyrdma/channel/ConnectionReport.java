package dev.nettyrdma.channel;

import dev.nettyrdma.management.ConnectionStatus;
import dev.nettyrdma.provider.Adapters;
import dev.nettyrdma.status.Census;
import dev.nettyrdma.status.Traffic;
import io.netty.util.NetUtil;
import java.net.InetSocketAddress;
import java.util.Objects;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Keeps one connection in the process's {@link Census}, from its handshake until it has been released. */
final class ConnectionReport {
    private final ConnectionSetup addresses;
    private volatile Supplier<String> whyNotFirst = () -> "";
    private volatile @Nullable Traffic traffic;
    private volatile Census.@Nullable Entry entry;

    ConnectionReport(ConnectionSetup addresses) {
        this.addresses = addresses;
    }

    void setWhyNotFirst(Supplier<String> reason) {
        whyNotFirst = reason;
    }

    void open(Traffic connection) {
        traffic = connection;
        entry = Census.addConnection(
                connection,
                () -> new ConnectionStatus(
                        text(addresses.localAddress()),
                        text(addresses.remoteAddress()),
                        connection.provider().name(),
                        Objects.requireNonNullElse(connection.device(), ""),
                        connection.bytesSent(),
                        connection.bytesReceived(),
                        whyNotFirst(connection),
                        connection.path(),
                        connection.moves()));
    }

    private String whyNotFirst(Traffic connection) {
        String why = connection.whyNotOnFabric();
        if (why == null) {
            return whyNotFirst.get();
        }
        return why.isEmpty() ? "" : Adapters.PROVIDER + " [" + why + "]";
    }

    /** Gives the address in numbers, since a name would come from the application or from a peer's DNS. */
    static String text(@Nullable InetSocketAddress address) {
        return address == null
                ? ""
                : NetUtil.toSocketAddressString(NetUtil.toAddressString(address.getAddress()), address.getPort());
    }

    @Nullable
    String device() {
        Traffic current = traffic;
        return current == null ? null : current.device();
    }

    /** Any thread may call this. */
    void close() {
        Census.Entry listed = entry;
        if (listed != null) {
            listed.remove();
        }
    }
}
