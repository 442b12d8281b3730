/** The byte-stream protocol of {@code docs/protocol.md}, as a state machine with no threads and no clock of its own. */
@NullMarked
package dev.nettyrdma.stream;

import org.jspecify.annotations.NullMarked;
