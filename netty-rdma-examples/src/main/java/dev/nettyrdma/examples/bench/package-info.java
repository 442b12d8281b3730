/**
 * The {@code bench} and {@code multiping} commands.
 *
 * <p>{@code Bench} has a {@code Lineup} start a server process and a client process for each {@code Contender}: a {@code
 * Worker} JVM, or the C program {@code native/floor.c}. {@code Rounds} has each client run a {@code Workload}, whose
 * messages come from a {@code LoadDriver}. A cold workload gets two new {@code ColdWorker} JVMs for each round instead.
 * Each round yields a {@code Sample}, and the rounds of one contender make a {@code Result}, which {@code Table}, {@code
 * Report} and {@code Verdict} present.
 */
@NullMarked
package dev.nettyrdma.examples.bench;

import org.jspecify.annotations.NullMarked;
