/**
 * The {@code bench} and {@code multiping} commands.
 *
 * <p>{@code Bench} starts a server process and a client process for each {@code Contender}: a {@code Worker} JVM for a
 * Netty transport, or the C program {@code native/floor.c}. It has each client run a {@code Workload} for some rounds.
 * Each round yields a {@code Sample}, and the rounds of one contender make a {@code Result}.
 */
@NullMarked
package dev.nettyrdma.examples.bench;

import org.jspecify.annotations.NullMarked;
