/**
 * Schedules the work of one event loop: it polls libfabric's queues, calls whatever has changed, and decides when to
 * spin and when to sleep. Start at {@link dev.nettyrdma.loop.Engine}. The loop's counters, and the helper threads that
 * keep blocking calls off the loops, are here too.
 *
 * <ul>
 *   <li>A <em>turn</em> is one pass of the engine: poll the queues, dispatch, and send what was held back.
 *   <li>A <em>participant</em> is something that the engine calls, such as a connection or a listener. To
 *       <em>dispatch</em> is to call a participant whose state has changed, and through it the application.
 *   <li>A <em>resource</em> is something that the connections of a loop share, such as a libfabric domain.
 *   <li>A queue is <em>active</em> while every turn reads it. Otherwise it is <em>armed</em>: it is not read until its
 *       file descriptor signals a new entry. The loop can sleep only when all its queues are armed.
 *   <li>A <em>recheck</em> is a timed read of an armed queue that has no file descriptor.
 *   <li>A <em>sweep</em> is the periodic check of every participant's deadlines, at least once a second.
 *   <li>A <em>trim</em> frees idle memory and resources, about once a second.
 * </ul>
 */
@NullMarked
package dev.nettyrdma.loop;

import org.jspecify.annotations.NullMarked;
