/**
 * Checks that today's build keeps the promises of each commit in {@code it/releases.txt}: its API, its names and its wire
 * protocol. What is expected comes from the released jars themselves, so a new release needs no change here.
 *
 * <p>{@code it/build-releases} makes those jars. Then {@code it/run-tests 'compatibility\.'} runs the checks.
 */
package dev.nettyrdma.it.compatibility;
