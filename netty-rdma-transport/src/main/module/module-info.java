/** A Netty transport for InfiniBand and RoCE. */
module dev.nettyrdma {
    requires transitive io.netty.buffer;
    requires transitive io.netty.common;
    requires transitive io.netty.transport;
    requires io.netty.transport.classes.epoll;
    requires io.netty.transport.unix.common;
    requires dev.nettyrdma.bindings;
    requires jdk.management;
    requires static micrometer.core;
    requires static org.jspecify;

    exports dev.nettyrdma;
    exports dev.nettyrdma.management;
    exports dev.nettyrdma.micrometer;
}
