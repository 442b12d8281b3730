/** A key-value service over gRPC. */
@NullMarked
package dev.nettyrdma.examples.rpc;

import org.jspecify.annotations.NullMarked;
