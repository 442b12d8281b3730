/** Slabs that a device can register, the pools that divide them, and the buffer over a pooled chunk. */
@NullMarked
package dev.nettyrdma.memory;

import org.jspecify.annotations.NullMarked;
