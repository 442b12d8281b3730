/**
 * Runs one event loop: polls the queues, dispatches what has changed, spins, sleeps and sweeps. It also has the helper
 * threads and the counters. Start at {@link dev.nettyrdma.loop.Engine}.
 */
@NullMarked
package dev.nettyrdma.loop;

import org.jspecify.annotations.NullMarked;
