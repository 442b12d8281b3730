/** The smallest client and server. Each is a whole program, with one handler that would run on any transport. */
@NullMarked
package dev.nettyrdma.examples.echo;

import org.jspecify.annotations.NullMarked;
