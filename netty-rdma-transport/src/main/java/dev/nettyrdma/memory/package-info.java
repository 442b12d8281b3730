/**
 * Pools the native memory that can be registered with a device, and provides it as {@code ByteBuf}s. The terms:
 *
 * <ul>
 *   <li>To <em>register</em> memory is to make it known to a libfabric domain. That yields a <em>descriptor</em>, which
 *       sends and receives must pass. On RDMA hardware it also <em>pins</em> the pages, which counts against the
 *       memlock limit.
 *   <li>A <em>slab</em> is a run of pages, and the unit of registration. It is divided into <em>chunks</em> of one
 *       size, each of which backs one buffer.
 *   <li>A <em>pool</em> has slabs for several chunk sizes. A <em>size class</em> is the index of one of those sizes. To
 *       <em>trim</em> a pool is to give up its idle slabs.
 *   <li>A <em>budget</em> is a process-wide limit on bytes. A <em>claim</em> is the priority of a request against it.
 * </ul>
 *
 * <p>{@link dev.nettyrdma.memory.RegisteredMemory} is the entry point. Any thread may release a buffer.
 */
@NullMarked
package dev.nettyrdma.memory;

import org.jspecify.annotations.NullMarked;
