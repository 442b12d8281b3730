/**
 * Keeps the channels' options, which a socket would keep in the kernel, and parses settings as people write them.
 */
@NullMarked
package dev.nettyrdma.option;

import org.jspecify.annotations.NullMarked;
