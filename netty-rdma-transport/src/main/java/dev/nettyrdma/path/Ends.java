package dev.nettyrdma.path;

import io.netty.util.NetUtil;
import java.net.InetAddress;

/** The two addresses of a path, by which its health is known. */
public record Ends(InetAddress local, InetAddress remote) {
    @Override
    public String toString() {
        return NetUtil.toAddressString(local) + " to " + NetUtil.toAddressString(remote);
    }
}
