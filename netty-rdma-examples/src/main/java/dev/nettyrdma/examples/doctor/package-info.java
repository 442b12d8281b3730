/** Finds out what stands between this machine and RDMA. */
@NullMarked
package dev.nettyrdma.examples.doctor;

import org.jspecify.annotations.NullMarked;
