package dev.nettyrdma.link;

import static dev.nettyrdma.link.OpenFiles.suspectBefore;

import dev.nettyrdma.fabric.Errno;
import dev.nettyrdma.fabric.FabricException;
import dev.nettyrdma.fabric.Info;
import dev.nettyrdma.fabric.SpareDescriptors;
import dev.nettyrdma.memory.ByteSize;
import dev.nettyrdma.memory.RegisteredMemory;
import dev.nettyrdma.stream.Rejection;
import java.io.IOException;
import java.net.BindException;
import java.net.ConnectException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.NoRouteToHostException;
import java.net.ProtocolException;
import java.net.SocketException;
import java.nio.channels.ClosedChannelException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Turns libfabric's error codes into the exceptions that TCP would give, with a cause and a remedy. */
final class Diagnosis {
    static final String LOOPBACK = "RDMA cannot use a loopback address; use the IP address of the RDMA interface";

    static final String GID_INDEX =
            "check that FI_VERBS_GID_IDX names a GID of the same RoCE version and network on both hosts";

    private static final String MORE = "FI_LOG_LEVEL=info makes libfabric say more";

    private Diagnosis() {}

    /** Narrows down {@code FI_ENODATA}, which stands for nearly everything, by asking for less. This blocks. */
    static String ofAbsence(Provider provider) {
        try (Info hints = Info.hints(provider.fabricName())) {
            hints.resolve().close();
            if (provider.isConnectionless()) {
                return "it offers no ordered, tagged endpoints here. " + MORE;
            }
            return provider == Provider.VERBS
                    ? "no RDMA interface has an IP address; give one an address (on InfiniBand, through IPoIB)"
                    : "it offers no connected endpoints here; bring up a network interface. " + MORE;
        } catch (FabricException e) {
            String filter = System.getenv("FI_PROVIDER");
            if (filter != null && isHidden(provider, filter)) {
                return "FI_PROVIDER=" + filter + " hides it; unset that variable";
            }
            return switch (provider) {
                case VERBS, RXM -> ofMissingDevice();
                case EFA -> "this machine has no EFA device, or this libfabric was built without efa. " + MORE;
                case SHM ->
                    "/dev/shm has less than 16 MiB free for each core (docker run --shm-size), or this libfabric was built without shm. "
                            + MORE;
                default -> "this libfabric was built without it. " + MORE;
            };
        }
    }

    private static boolean isHidden(Provider provider, String filter) {
        boolean excludes = filter.startsWith("^");
        return List.of(filter.substring(excludes ? 1 : 0).split("[,;]", -1)).stream()
                        .anyMatch(provider.fabricName().split(";", -1)[0]::equalsIgnoreCase)
                == excludes;
    }

    private static String ofMissingDevice() {
        List<Device> devices = Device.all();
        if (devices.isEmpty()) {
            return "this machine has no RDMA device; load its driver, or list another provider";
        }
        if (!Files.isWritable(Path.of("/dev/infiniband/rdma_cm"))) {
            return "/dev/infiniband/rdma_cm is missing or not writable; load the module rdma_ucm, and in a container"
                    + " pass /dev/infiniband in";
        }
        if (devices.stream().flatMap(device -> device.ports().stream()).noneMatch(Device.Port::isActive)) {
            return "every RDMA port is down; check the cable, 'ip link', and on InfiniBand the subnet manager";
        }
        return "libfabric cannot use " + devices.getFirst().name() + "; install its user-space driver"
                + " (ibverbs-providers), and a libfabric built with verbs. " + MORE;
    }

    static String notOnDevice(InetAddress address) {
        return address.getHostAddress() + " is not the address of an RDMA interface with an active port; use one that"
                + " is ('rdma link' lists them)";
    }

    static IOException ofBind(FabricException error, Provider provider, InetSocketAddress address) {
        String remedy = switch (error.errno()) {
            case ADDRESS_IN_USE -> "another listener has that port";
            case ACCESS_DENIED -> "ports below 1024 need CAP_NET_BIND_SERVICE";
            case NO_DEVICE, ADDRESS_NOT_AVAILABLE ->
                provider == Provider.VERBS
                        ? suspectBefore(notOnDevice(address.getAddress()))
                        : "no interface has that address";
            default -> remedy(error);
        };
        return because(new BindException(error.getMessage() + "; " + remedy), error);
    }

    /** The data is what came with a refusal. */
    static IOException ofConnect(FabricException error, Provider provider, byte[] data) {
        String said = error.getMessage() + "; ";
        return because(
                switch (error.errno()) {
                    case REFUSED -> {
                        String rejection = Rejection.describe(data);
                        yield new ConnectException("Connection refused: "
                                + (rejection != null
                                        ? rejection
                                        : said + "check that a netty-rdma server listens there on " + provider));
                    }
                    case UNREACHABLE, NO_DEVICE ->
                        new NoRouteToHostException(
                                said + suspectBefore("check the route, and that the interface is up"));
                    case TIMED_OUT ->
                        new ConnectException(said + "check that the host is up"
                                + (provider == Provider.VERBS ? " and that RoCE (UDP port 4791) gets through" : ""));
                    case ADDRESS_IN_USE, ADDRESS_NOT_AVAILABLE, ACCESS_DENIED ->
                        new BindException(said + "check the local address");
                    case NO_MEMORY, NO_DESCRIPTORS -> new SocketException(said + remedy(error));
                    default ->
                        new ConnectException(said
                                + suspectBefore(
                                        "the peer broke off the handshake; check that it is a netty-rdma server that lists "
                                                + provider));
                },
                error);
    }

    /** Explains the end of an established connection. */
    static IOException ofBreak(FabricException error) {
        return switch (error.errno()) {
            case DISCONNECTED -> because(reset(), error);
            case NO_DEVICE -> because(new SocketException("Connection reset: the RDMA device was removed"), error);
            default ->
                because(
                        new SocketException("Connection reset: " + error.getMessage()
                                + "; check the peer's host and the path to it"),
                        error);
        };
    }

    static IOException ofOversizedFrame(FabricException error) {
        return because(new ProtocolException("the peer sent a frame too large for its slot"), error);
    }

    static IOException ofQueueFailure(IOException error) {
        return because(
                new SocketException(
                        "Connection reset: " + error.getMessage() + "; check the device and the kernel's log"),
                error);
    }

    static IOException reset() {
        return new SocketException("Connection reset by peer");
    }

    /** The cause is why the connection ended, or null if it ended well. */
    static IOException ofCutTransfer(@Nullable IOException cause) {
        return cause == null
                ? new ClosedChannelException()
                : because(
                        new SocketException(
                                cause.getMessage()
                                        + ", during a one-sided operation. A key or a range that the owner refuses also does that"),
                        cause);
    }

    static IOException ofExposure(FabricException error) {
        String remedy = error.errno() == Errno.FAULT
                ? "the kernel cannot pin this memory. Before Linux 6.2 it refuses a read-only mapping of a file, and from 6.5 a writable one, except on tmpfs. A private mapping always works"
                : remedy(error);
        return because(new SocketException(error.getMessage() + "; " + remedy), error);
    }

    static IOException ofSetUp(FabricException error) {
        return because(new SocketException(error.getMessage() + "; " + remedy(error)), error);
    }

    private static String remedy(FabricException error) {
        return switch (error.errno()) {
            case NO_DESCRIPTORS -> SpareDescriptors.REMEDY;
            case NO_MEMORY ->
                suspectBefore("the kernel refused memory while this JVM had pinned "
                        + ByteSize.format(RegisteredMemory.get().pinned().used())
                        + "; raise the memlock limit (ulimit -l, LimitMEMLOCK=), or free some memory");
            default -> suspectBefore(MORE);
        };
    }

    /** Returns an exception of the same kind with another message. */
    static IOException reworded(IOException original, String message) {
        IOException reworded;
        if (original instanceof BindException) {
            reworded = new BindException(message);
        } else if (original instanceof NoRouteToHostException) {
            reworded = new NoRouteToHostException(message);
        } else {
            reworded = new ConnectException(message);
        }
        return because(reworded, original);
    }

    private static IOException because(IOException exception, Throwable cause) {
        exception.initCause(cause);
        return exception;
    }
}
