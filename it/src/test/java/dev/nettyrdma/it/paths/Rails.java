package dev.nettyrdma.it.paths;

import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.RdmaChannel;
import dev.nettyrdma.RdmaConfig;
import dev.nettyrdma.it.Shell;
import dev.nettyrdma.status.Census;
import dev.nettyrdma.testing.Await;
import dev.nettyrdma.testing.Environment;
import dev.nettyrdma.testing.Rig;
import java.util.Arrays;
import java.util.Objects;
import java.util.stream.Collectors;

/** The rails of {@code it/on-rails}. Clients get the near ends, and servers the far ends. */
public final class Rails {
    /** An address with no RDMA device. */
    public static final String PLAIN = "203.0.113.1";

    private Rails() {}

    /** Returns a rig whose two groups have one end each of these rails, and whose server binds the plain address. */
    static Rig rig(String providers, int... rails) {
        return rig(providers, devices("far", rails), devices("near", rails), "");
    }

    /** Returns a rig with these values of {@code dev.nettyrdma.devices} and {@code dev.nettyrdma.addressMap}. */
    public static Rig rig(String providers, String ofServers, String ofClients, String addressMap) {
        Rig rig = new Rig(1, config(providers, ofServers, addressMap), config(providers, ofClients, addressMap));
        rig.server.localAddress(PLAIN, 0);
        return rig;
    }

    public static String devices(String end, int... rails) {
        return Arrays.stream(rails).mapToObj(rail -> "rxe_" + end + rail).collect(Collectors.joining(","));
    }

    private static RdmaConfig config(String providers, String devices, String addressMap) {
        System.setProperty("dev.nettyrdma.devices", devices);
        System.setProperty("dev.nettyrdma.addressMap", addressMap);
        try {
            return RdmaConfig.builder().providers(providers).build();
        } finally {
            System.clearProperty("dev.nettyrdma.devices");
            System.clearProperty("dev.nettyrdma.addressMap");
        }
    }

    /** Has RoCE's packets vanish on these rails. */
    static void drop(int... rails) throws Exception {
        Shell.run("nft add table ip fault; nft add chain ip fault in '{ type filter hook input priority 0; }'");
        for (int rail : rails) {
            Shell.run("nft add rule ip fault in ip daddr 10." + rail + ".0.0/24 udp dport 4791 drop");
        }
    }

    static void mend() throws Exception {
        Shell.run("nft flush ruleset");
    }

    /** Starts to remove a device. Soft-RoCE finishes that only when every process that has opened it has ended. */
    public static void remove(String device) throws Exception {
        Shell.run("rdma link del " + device + " >/dev/null 2>&1 &");
    }

    /** Waits until both ends are on a rail, or on tcp if that is 0. */
    static void awaitRail(Rig.Pair pair, int rail) throws Exception {
        awaitDevice(pair.client(), rail == 0 ? null : "rxe_near" + rail);
        awaitDevice(pair.child(), rail == 0 ? null : "rxe_far" + rail);
    }

    static void awaitDevice(RdmaChannel channel, String device) throws Exception {
        Await.isTrueWithin(Environment.PATIENCE, () -> Objects.equals(channel.device(), device) || !channel.isActive());
        assertThat(channel.device())
                .as("the device of %s, among %s", channel, new Census().getConnections())
                .isEqualTo(device);
        assertThat(channel.provider()).isEqualTo(device == null ? "tcp" : "verbs");
    }

    /** Waits until a client is on the fabric, and returns its rail. */
    static int railOf(RdmaChannel client) throws Exception {
        Await.until("it is on the fabric", () -> client.device() != null);
        return Integer.parseInt(client.device().substring("rxe_near".length()));
    }

    /** Counts the guest's established TCP sockets. A connection has one at each end. */
    static long tcpSockets() throws Exception {
        return Shell.run("ss -Htn state established").lines().count();
    }
}
