/**
 * Runs the examples from the command line: it parses options, chooses the transport, starts the two ends and prints the
 * outcome. An application needs none of this.
 */
@NullMarked
package dev.nettyrdma.examples.cli;

import org.jspecify.annotations.NullMarked;
