/** A block store on one-sided reads and writes. */
@NullMarked
package dev.nettyrdma.examples.rma;

import org.jspecify.annotations.NullMarked;
