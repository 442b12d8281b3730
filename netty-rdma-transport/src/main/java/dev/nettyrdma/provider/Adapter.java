package dev.nettyrdma.provider;

import java.math.BigInteger;
import java.net.InetAddress;

/**
 * An address at which an RDMA device can be used now.
 *
 * @param device the device's name, such as {@code mlx5_0}
 * @param interfaceName the network interface that has the address, such as {@code ib0}
 * @param subnet the address, and the length of its subnet's prefix
 * @param processors a bit for each processor on the device's NUMA node, or 0 if the kernel does not say
 */
public record Adapter(String device, String interfaceName, Subnet subnet, BigInteger processors) {
    public InetAddress address() {
        return subnet.network();
    }

    /** Tells whether a thread that may run on these processors is sure to be on the device's NUMA node. */
    public boolean isLocalTo(BigInteger allowed) {
        return allowed.signum() != 0 && allowed.andNot(processors).signum() == 0;
    }
}
