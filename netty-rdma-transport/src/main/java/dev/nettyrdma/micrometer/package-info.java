/** The counters as meters. Micrometer is an optional dependency, which only this package needs. */
@NullMarked
package dev.nettyrdma.micrometer;

import org.jspecify.annotations.NullMarked;
