package dev.nettyrdma.testing;

import dev.nettyrdma.fabric.Library;
import java.net.InetSocketAddress;

/** An echo server for another JVM to run. The arguments are the number of loops and the port, both optional. */
public final class EchoServer {
    private EchoServer() {}

    public static void main(String[] args) throws Exception {
        Rig rig = new Rig(
                args.length > 0 ? Integer.parseInt(args[0]) : 1,
                Environment.config().build());
        rig.server.localAddress(Environment.ADDRESS, args.length > 1 ? Integer.parseInt(args[1]) : 0);
        int port = rig.listen(new Echo()).getPort();
        System.out.println("libfabric " + Library.version());
        System.out.println("port " + port);
    }

    public static InetSocketAddress addressOf(Jvm server) throws Exception {
        return new InetSocketAddress(Environment.ADDRESS, Integer.parseInt(server.awaitLine("port ")));
    }
}
