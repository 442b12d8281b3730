/**
 * What the patches do, starting at {@link dev.nettyrdma.agent.netty.Hooks}. Like the transport, these classes are defined
 * once for each copy of Netty, and their references to {@code io.netty} are relocated to it.
 */
@NullMarked
package dev.nettyrdma.agent.netty;

import org.jspecify.annotations.NullMarked;
