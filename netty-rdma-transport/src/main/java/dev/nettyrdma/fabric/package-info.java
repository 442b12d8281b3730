/**
 * Wraps the generated libfabric and libc bindings: it loads the library, tracks object lifetimes, turns error codes
 * into exceptions, and hides the providers' quirks at the level of single calls. It knows nothing of Netty.
 *
 * <p>Unless a method says otherwise, an object is used by one thread at a time, usually its event loop. The terms are
 * libfabric's:
 *
 * <ul>
 *   <li>A <em>provider</em> is a libfabric back end, such as verbs, tcp or shm. Numbers such as 1.17 and 2.6 are
 *       libfabric versions.
 *   <li>A <em>fabric</em> is a provider's network, and a <em>domain</em> is an open device on it.
 *   <li>An <em>endpoint</em> is like a socket. A <em>passive</em> one listens. An unconnected one names its peers by
 *       their numbers in an <em>address vector</em>.
 *   <li>To <em>post</em> is to start a send, a receive, or a remote read or write. Its result arrives on a
 *       <em>completion queue</em>, with the <em>context</em>: a number that the poster chose. Connection events arrive
 *       on an <em>event queue</em>.
 *   <li>A <em>registration</em> makes memory known to a domain. Local operations pass its <em>descriptor</em>, which is
 *       not a file descriptor, and a peer passes its <em>key</em>.
 *   <li><em>Private data</em> is the few bytes that travel with a connect, an accept or a rejection.
 * </ul>
 */
@NullMarked
package dev.nettyrdma.fabric;

import org.jspecify.annotations.NullMarked;
