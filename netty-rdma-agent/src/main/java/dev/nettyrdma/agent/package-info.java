/**
 * The Java agent. It patches Netty, and knows no application.
 *
 * <ol>
 *   <li>{@code Agent} sees one of a few Netty classes load, and has the {@link dev.nettyrdma.agent.Patcher} add
 *       {@code invokedynamic} calls to it.
 *   <li>When such a call first runs, the {@link dev.nettyrdma.agent.Linker} decides whether this <em>copy</em> of Netty can
 *       be served. A copy is one set of Netty's classes, in one class loader and under one package name.
 *   <li>If so, a {@link dev.nettyrdma.agent.CopyLoader} defines the transport and the package {@code .netty} against that
 *       copy, and the call goes to {@code Hooks}. If not, the call does nothing.
 * </ol>
 *
 * <p>This package is on the class path, and knows neither Netty nor the transport by type.
 */
@NullMarked
package dev.nettyrdma.agent;

import org.jspecify.annotations.NullMarked;
