/** The agent's classes that all copies of Netty share, as they do the bindings. They use nothing of Netty's. */
@NullMarked
package dev.nettyrdma.agent.shared;

import org.jspecify.annotations.NullMarked;
