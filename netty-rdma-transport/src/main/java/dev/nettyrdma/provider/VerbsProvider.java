package dev.nettyrdma.provider;

import dev.nettyrdma.fabric.FabricException;
import dev.nettyrdma.fabric.Info;
import dev.nettyrdma.stream.Geometry;
import java.io.IOException;
import java.net.BindException;
import java.net.ConnectException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import org.jspecify.annotations.Nullable;

/** InfiniBand, RoCE and iWARP, through reliable connected queue pairs. */
final class VerbsProvider extends MsgProvider {
    private static final int IN_PLACE_THRESHOLD = 8 << 10;

    VerbsProvider() {
        super("verbs", Geometry.DEFAULT, IN_PLACE_THRESHOLD);
    }

    /** Returns false, because the RDMA connection manager has a port space of its own, except on iWARP. */
    @Override
    public boolean usesTcpPorts() {
        return false;
    }

    @Override
    Info discover() throws FabricException {
        Adapters.survey();
        return super.discover();
    }

    /**
     * Finds the device from the source address, which the kernel's routing table gives. Given the destination,
     * {@code fi_getinfo} would resolve it for up to 2 s, and on 2.6 under a lock that listeners need.
     */
    @Override
    public Info route(@Nullable InetSocketAddress local, InetSocketAddress remote) throws IOException {
        Catalog.require(this);
        Adapters.current(); // A device that has appeared is of no use until a survey has found it.
        if (remote.getAddress().isLoopbackAddress()) {
            throw new ConnectException(DeviceDiagnosis.LOOPBACK);
        }
        InetAddress source =
                local == null || local.getAddress().isAnyLocalAddress() ? Routes.sourceFor(remote) : local.getAddress();
        try (Info hints = hints().source(new InetSocketAddress(source, 0))) {
            return hints.resolveDeviceOfSource()
                    .source(new InetSocketAddress(source, local == null ? 0 : local.getPort()))
                    .destination(remote);
        } catch (FabricException e) {
            throw new ConnectException(e.getMessage() + "; "
                    + OpenFiles.withDescriptorHint("the local address " + DeviceDiagnosis.notOnDevice(source)));
        }
    }

    /**
     * Returns true. Connecting can block for up to 2 s, because {@code fi_getinfo} examines every device and libfabric
     * 1.17 resolves the route in {@code fi_endpoint}.
     */
    @Override
    public boolean blocksWhileConnecting() {
        return true;
    }

    @Override
    public void checkListenAddress(InetAddress address) throws BindException {
        if (address.isLoopbackAddress()) {
            throw new BindException(DeviceDiagnosis.LOOPBACK);
        }
    }

    @Override
    public Info allowBothIpVersions(Info listener) {
        return listener.anyAddressFamily();
    }

    @Override
    public IOException explainBindFailure(FabricException error, InetAddress address) {
        return Diagnosis.ofBind(error, () -> OpenFiles.withDescriptorHint(DeviceDiagnosis.notOnDevice(address)));
    }

    @Override
    public String trafficClassWarning() {
        return "IP_TOS has no effect on verbs, where libfabric cannot set a traffic class. Set the default of the"
                + " device with cma_roce_tos.";
    }

    @Override
    public boolean usesVerbsDevice() {
        return true;
    }

    @Override
    String whyMissing() {
        return DeviceDiagnosis.whyNoUsableDevice();
    }

    @Override
    String whyNoEndpoints() {
        return "no RDMA interface has an IP address; give one an address (on InfiniBand, through IPoIB)";
    }

    @Override
    public String timeoutAdvice() {
        return super.timeoutAdvice() + " and that RoCE (UDP port 4791) gets through";
    }
}
