package dev.nettyrdma.provider;

import java.net.InetAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** Supplies the error messages for problems with RDMA devices and their addresses, each with its remedy. */
public final class DeviceDiagnosis {
    static final String LOOPBACK = "RDMA cannot use a loopback address; use the IP address of the RDMA interface";

    static final String NO_DEVICE = "this machine has no RDMA device; load its driver, or list another provider";

    /** The remedy for datagrams that cannot reach a peer over verbs. */
    public static final String GID_INDEX =
            "check that FI_VERBS_GID_IDX names a GID of the same RoCE version and network on both hosts";

    private DeviceDiagnosis() {}

    /** Looks at the devices that the kernel lists, to say why libfabric can use none of them. */
    static String whyNoUsableDevice() {
        List<Device> devices = Device.all();
        if (devices.isEmpty()) {
            return NO_DEVICE;
        }
        if (!Files.isWritable(Path.of("/dev/infiniband/rdma_cm"))) {
            return "/dev/infiniband/rdma_cm is missing or not writable; load the module rdma_ucm, and in a container"
                    + " pass /dev/infiniband in";
        }
        if (devices.stream().flatMap(device -> device.ports().stream()).noneMatch(Device.Port::isActive)) {
            return "every RDMA port is down; check the cable, 'ip link', and on InfiniBand the subnet manager";
        }
        return "libfabric cannot use " + devices.getFirst().name() + "; install its user-space driver"
                + " (ibverbs-providers), and a libfabric built with verbs. " + Diagnosis.LOG_LEVEL_HINT;
    }

    public static String notOnDevice(InetAddress address) {
        return address.getHostAddress() + " is not the address of an RDMA interface with an active port; use one that"
                + " is ('rdma link' lists them)";
    }
}
