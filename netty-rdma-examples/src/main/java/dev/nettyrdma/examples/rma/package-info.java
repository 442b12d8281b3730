/** A block store on remote memory access (RMA): clients read and write the memory of the server directly. */
@NullMarked
package dev.nettyrdma.examples.rma;

import org.jspecify.annotations.NullMarked;
