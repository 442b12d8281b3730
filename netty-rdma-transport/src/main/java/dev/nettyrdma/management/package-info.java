/**
 * What a JVM's connections are on, for JMX consoles and for {@code netty-rdma status}. Start at
 * {@link dev.nettyrdma.management.RdmaStatusMXBean}.
 */
@NullMarked
package dev.nettyrdma.management;

import org.jspecify.annotations.NullMarked;
