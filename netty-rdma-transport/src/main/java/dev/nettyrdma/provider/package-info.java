/**
 * Describes each provider: whether this machine has it, what it can do, which quirks it has, and how to explain its
 * failures. Other packages ask a provider for these facts, and do not test which one they have.
 *
 * <ul>
 *   <li>A <em>provider</em> is something that can carry a connection: one of libfabric's, or plain kernel sockets.
 *   <li>Its <em>kind</em> is the class that it extends: {@code MsgProvider} for connected endpoints, or
 *       {@code RdmProvider} for reliable datagrams. The {@code msg} and {@code rdm} packages each serve one kind.
 *   <li>A <em>trait</em> is a method that states a fact about a provider, such as whether connecting can block.
 *   <li>A <em>hook</em> is a method that works around a quirk at a fixed point, such as before a peer is added.
 *   <li>A <em>description</em> is libfabric's {@code fi_info}, and a <em>template</em> is one with no address in it.
 *   <li>A <em>remedy</em> is the part of an error message that tells the user what to do.
 * </ul>
 *
 * <p>To add a libfabric provider:
 *
 * <ol>
 *   <li>Check that it has what its kind needs, which is listed below.
 *   <li>Extend {@link dev.nettyrdma.provider.MsgProvider} or {@link dev.nettyrdma.provider.RdmProvider}. Pass its names
 *       and sizes to the constructor, and override the traits in which it differs from the defaults.
 *       {@code TcpProvider} and {@code RxmProvider} are tested examples of the two kinds.
 *   <li>For an {@code RdmProvider}, take an unused offer code and list it in {@code docs/protocol.md}. If its endpoints
 *       need workarounds, implement {@link dev.nettyrdma.provider.RdmHooks} and pass them on in {@code openEndpoint}.
 *   <li>Add an instance to {@link dev.nettyrdma.provider.Providers#ALL}. The settings, connecting, listening, the
 *       statistics and the meters all follow from that list. Datagram channels do not: they use only verbs and udp.
 *   <li>If it needs environment variables to be set, add them to {@code fabric.LibraryVariables}.
 *   <li>Update the places that list providers by hand: {@code docs/providers.md}, and for the tests
 *       {@code Environment.CONNECTIONLESS} and a column in {@code bin/test}, with its case in {@code run_column}.
 * </ol>
 *
 * <p>A provider must satisfy {@code Info.hints} and either {@code Info.connected} or {@code Info.reliableDatagrams}, or it
 * is reported as missing. One that needs another mode, such as {@code FI_MR_ENDPOINT}, needs that implemented in the
 * {@code fabric} package, and the constant bound as {@code CONTRIBUTING.md} describes. The hints do not ask for these
 * further needs, so nothing checks them:
 *
 * <ul>
 *   <li>Connected endpoints: queues with a descriptor to wait on, and room for the hello
 *       in the connection data. If memory must be registered, {@code fi_mr_reg} must be safe on a helper thread while the
 *       loop uses the domain, as it is on verbs.
 *   <li>Reliable datagrams: all 64 bits of a tag, and an event queue that can be bound to the endpoint. Only the first
 *       device is used.
 * </ul>
 */
@NullMarked
package dev.nettyrdma.provider;

import org.jspecify.annotations.NullMarked;
