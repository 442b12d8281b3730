package dev.nettyrdma.reactor;

import dev.nettyrdma.RdmaEventLoopGroup;

class ReactorJavadoc {
    public static void main(String[] args) throws Exception {
        int port = ReactorSnippets.server(args[0], 0).port();
        var group = new RdmaEventLoopGroup(1);
        var connection = ReactorSnippets.client(new RdmaLoopResources(group), args[0], port);
        while (group.stats().bytesReceivedCopied() < "Hello, RDMA".length()) {
            Thread.sleep(10);
        }
        connection.channel().close().sync(); // The loop first finishes printing the echo.
        System.exit(0);
    }
}
