/** The engine of one event loop: provider choice, listening, connecting, and polling the queues. */
@NullMarked
package dev.nettyrdma.link;

import org.jspecify.annotations.NullMarked;
