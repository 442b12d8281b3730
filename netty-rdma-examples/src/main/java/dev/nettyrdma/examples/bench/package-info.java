/** The benchmarks. */
@NullMarked
package dev.nettyrdma.examples.bench;

import org.jspecify.annotations.NullMarked;
