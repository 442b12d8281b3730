package dev.nettyrdma.provider;

import java.io.IOException;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;

/** An RDMA device as the kernel describes it in {@code /sys/class/infiniband}. */
public record Device(String name, List<Port> ports) {
    private static final Path SYSFS = Path.of("/sys/class/infiniband");
    private static final String UNKNOWN = "unknown";

    /**
     * A port, with its state ({@code ACTIVE}, {@code DOWN}), its link layer ({@code InfiniBand}, {@code Ethernet}) and
     * the names of its network interfaces.
     */
    public record Port(String number, String state, String linkLayer, List<String> interfaces) {
        /** Returns the addresses that a peer could use, IPv4 first. */
        public List<InetAddress> addresses() {
            return interfaces.stream()
                    .flatMap(Device::addressesOf)
                    .filter(address -> !address.isLinkLocalAddress() && !address.isLoopbackAddress())
                    .sorted(Comparator.comparing(address -> address.getAddress().length))
                    .toList();
        }

        public boolean isActive() {
            return state.equals("ACTIVE");
        }
    }

    /** Tells whether the kernel is sure to list no device. It is not if the list cannot be read, as for lack of descriptors. */
    public static boolean isNonePresent() {
        String[] names = SYSFS.toFile().list();
        return names == null ? Files.notExists(SYSFS) : names.length == 0;
    }

    /** Returns the devices' names. This is much quicker than {@link #all}. */
    public static List<String> names() {
        return list(SYSFS).stream()
                .map(device -> device.getFileName().toString())
                .toList();
    }

    static boolean hasSeveralPorts(String name) {
        return list(SYSFS.resolve(name.toLowerCase(Locale.ROOT)).resolve("ports"))
                        .size()
                > 1;
    }

    /** Returns something that differs from an earlier result if a device has come or gone, or a port has changed its state. */
    static List<String> states() {
        return list(SYSFS).stream()
                .flatMap(device -> list(device.resolve("ports")).stream())
                .map(port -> port + " " + port.toFile().lastModified() + " " + read(port.resolve("state")))
                .toList();
    }

    public static List<Device> all() {
        return list(SYSFS).stream()
                .map(device -> new Device(
                        device.getFileName().toString(),
                        list(device.resolve("ports")).stream().map(Device::port).toList()))
                .toList();
    }

    private static Port port(Path directory) {
        String state = read(directory.resolve("state")); // "4: ACTIVE"
        return new Port(
                directory.getFileName().toString(),
                state.substring(state.indexOf(' ') + 1),
                read(directory.resolve("link_layer")),
                interfacesOf(directory));
    }

    /**
     * Returns the names of a port's network interfaces. A RoCE port lists them, VLANs included, in its GID table. For
     * IPoIB they are the interfaces of the same PCI device.
     */
    private static List<String> interfacesOf(Path port) {
        List<String> roce = list(port.resolve("gid_attrs/ndevs")).stream()
                .map(Device::read)
                .filter(name -> !name.equals(UNKNOWN))
                .distinct()
                .toList();
        return !roce.isEmpty()
                ? roce
                : list(port.resolve("../../device/net")).stream()
                        .map(path -> path.getFileName().toString())
                        .toList();
    }

    private static Stream<InetAddress> addressesOf(String interfaceName) {
        try {
            NetworkInterface found = NetworkInterface.getByName(interfaceName);
            return found == null ? Stream.empty() : found.inetAddresses();
        } catch (SocketException e) {
            return Stream.empty();
        }
    }

    private static List<Path> list(Path directory) {
        try (Stream<Path> entries = Files.list(directory)) {
            return entries.sorted().toList();
        } catch (IOException e) {
            return List.of();
        }
    }

    private static String read(Path file) {
        try {
            return Files.readString(file).strip();
        } catch (IOException e) {
            return UNKNOWN;
        }
    }
}
