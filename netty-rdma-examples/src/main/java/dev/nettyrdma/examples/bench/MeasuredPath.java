package dev.nettyrdma.examples.bench;

import dev.nettyrdma.provider.Device;
import java.io.IOException;
import java.net.DatagramSocket;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Predicate;

/**
 * What carried a contender's traffic.
 *
 * @param devices the RDMA devices that can have carried it; none for a provider that uses no device
 */
record MeasuredPath(String provider, List<String> devices, boolean oneHost) {
    static MeasuredPath of(String provider, InetAddress server) throws IOException {
        InetAddress local = localAddressTowards(server);
        List<String> devices = List.of();
        if (List.of("verbs", "rxm", "efa").contains(provider)) {
            devices = devicesWith(port -> port.addresses().contains(local));
            // An EFA or a native InfiniBand port need not have an address.
            devices = devices.isEmpty() ? devicesWith(Device.Port::isActive) : devices;
        }
        return new MeasuredPath(provider, devices, server.isLoopbackAddress() || server.equals(local));
    }

    /** Asks the routing table. Connecting a UDP socket sends nothing. */
    private static InetAddress localAddressTowards(InetAddress server) throws IOException {
        try (DatagramSocket socket = new DatagramSocket()) {
            socket.connect(new InetSocketAddress(server, 9));
            return socket.getLocalAddress();
        }
    }

    private static List<String> devicesWith(Predicate<Device.Port> wanted) {
        return Device.all().stream()
                .filter(device -> device.ports().stream().anyMatch(wanted))
                .map(Device::name)
                .toList();
    }

    boolean isAdapter() {
        return !devices.stream().allMatch(MeasuredPath::isSoftware);
    }

    /** Recognises Soft-RoCE and Soft-iWARP by their usual names, or by the interface that sysfs gives as their parent. */
    private static boolean isSoftware(String device) {
        return device.startsWith("rxe")
                || device.startsWith("siw")
                || Files.exists(Path.of("/sys/class/infiniband", device, "parent"));
    }

    String describe() {
        String device = devices.isEmpty()
                ? " with no RDMA device"
                : " on " + String.join(" or ", devices) + (isAdapter() ? "" : ", a device in software");
        return "provider " + provider + device + (oneHost ? ", both ends on one host" : ", between two hosts");
    }
}
