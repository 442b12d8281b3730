/** Streams that move between the devices of {@code it/on-rails}. Run them with {@code it/run-tests --rails it.paths}. */
package dev.nettyrdma.it.paths;
