/** The {@code doctor} command, which finds out why RDMA does not work on a machine and says how to fix it. */
@NullMarked
package dev.nettyrdma.examples.doctor;

import org.jspecify.annotations.NullMarked;
