/** A client handler that measures the latency of round trips to the echo server. */
@NullMarked
package dev.nettyrdma.examples.pingpong;

import org.jspecify.annotations.NullMarked;
