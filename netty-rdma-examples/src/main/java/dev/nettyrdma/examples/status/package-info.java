/** The {@code status} command, which lists the connections of a running JVM. */
@NullMarked
package dev.nettyrdma.examples.status;

import org.jspecify.annotations.NullMarked;
