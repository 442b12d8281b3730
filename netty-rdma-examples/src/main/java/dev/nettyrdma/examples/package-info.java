/**
 * The entry point of the {@code netty-rdma} command.
 *
 * <p>The code to copy is in {@code echo}, {@code pingpong}, {@code datagram}, {@code rma} and {@code rpc}, which use only
 * the transport's public API; start with {@code echo}. The package {@code cli} runs those examples from the command line,
 * and the tools in {@code bench} and {@code doctor} build on it.
 */
@NullMarked
package dev.nettyrdma.examples;

import org.jspecify.annotations.NullMarked;
