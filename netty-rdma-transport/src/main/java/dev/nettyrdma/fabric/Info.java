package dev.nettyrdma.fabric;

import static dev.nettyrdma.bindings.Fi.C_POINTER;
import static java.lang.foreign.MemorySegment.NULL;

import dev.nettyrdma.bindings.Fi;
import dev.nettyrdma.bindings.Libc;
import dev.nettyrdma.bindings.Libfabric;
import dev.nettyrdma.bindings.fi_domain_attr;
import dev.nettyrdma.bindings.fi_ep_attr;
import dev.nettyrdma.bindings.fi_fabric_attr;
import dev.nettyrdma.bindings.fi_info;
import dev.nettyrdma.bindings.fi_rx_attr;
import dev.nettyrdma.bindings.fi_tx_attr;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SegmentAllocator;
import java.net.InetSocketAddress;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * An {@code fi_info}: either the hints that ask libfabric for a kind of endpoint, or its description of one. The
 * setters change this object and return it.
 *
 * <p>The struct's size depends on the library's version, so only the library allocates one. {@code fi_freeinfo} frees
 * all that the struct points to, so the strings and addresses put into it must come from the C heap.
 */
public final class Info implements AutoCloseable {
    /** Allocates zeroed memory that lasts until {@code free}. */
    static final SegmentAllocator C_HEAP =
            (size, alignment) -> orOutOfMemory(Libc.calloc(1, size)).asSlice(0, size);

    /** {@code FI_RESCAN}, which the headers that the bindings are made from do not have yet. */
    private static final long RESCAN = 1L << 35;

    private MemorySegment pointer;

    Info(MemorySegment pointer) {
        this.pointer = pointer;
    }

    /** Returns hints that name the provider and the modes that we can work with, but no kind of endpoint yet. */
    public static Info hints(String provider) {
        Info hints = new Info(orOutOfMemory(Libfabric.fi_dupinfo(NULL)));
        MemorySegment info = hints.pointer;
        fi_fabric_attr.prov_name(fi_info.fabric_attr(info), C_HEAP.allocateFrom(provider));
        fi_info.mode(info, Fi.FI_RX_CQ_DATA());
        fi_domain_attr.mr_mode(
                fi_info.domain_attr(info),
                Fi.FI_MR_LOCAL() | Fi.FI_MR_VIRT_ADDR() | Fi.FI_MR_ALLOCATED() | Fi.FI_MR_PROV_KEY());
        return hints;
    }

    /** Asks for connected, ordered endpoints that one thread drives. They can also read and write remote memory. */
    public Info connected(int queueDepth) {
        MemorySegment info = pointer();
        fi_info.caps(info, Fi.FI_MSG() | Fi.FI_RMA());
        fi_info.addr_format(info, Fi.FI_SOCKADDR_IN());
        fi_ep_attr.type(fi_info.ep_attr(info), Fi.FI_EP_MSG());
        fi_domain_attr.threading(fi_info.domain_attr(info), Fi.FI_THREAD_DOMAIN());
        fi_domain_attr.resource_mgmt(fi_info.domain_attr(info), Fi.FI_RM_ENABLED());
        fi_tx_attr.msg_order(fi_info.tx_attr(info), Fi.FI_ORDER_SAS() | Fi.FI_ORDER_SAW());
        fi_rx_attr.msg_order(fi_info.rx_attr(info), Fi.FI_ORDER_SAS() | Fi.FI_ORDER_SAW());
        return queueDepth(queueDepth);
    }

    /**
     * Asks for reliable-datagram endpoints that one thread drives. They must report each message's sender, and work
     * with unregistered buffers.
     */
    public Info reliableDatagrams() {
        MemorySegment info = pointer();
        fi_info.caps(info, Fi.FI_TAGGED() | Fi.FI_SOURCE());
        fi_info.mode(info, 0);
        fi_ep_attr.type(fi_info.ep_attr(info), Fi.FI_EP_RDM());
        fi_domain_attr.mr_mode(
                fi_info.domain_attr(info), Fi.FI_MR_VIRT_ADDR() | Fi.FI_MR_ALLOCATED() | Fi.FI_MR_PROV_KEY());
        fi_domain_attr.threading(fi_info.domain_attr(info), Fi.FI_THREAD_DOMAIN());
        fi_domain_attr.resource_mgmt(fi_info.domain_attr(info), Fi.FI_RM_ENABLED());
        fi_tx_attr.msg_order(fi_info.tx_attr(info), Fi.FI_ORDER_SAS());
        fi_rx_attr.msg_order(fi_info.rx_attr(info), Fi.FI_ORDER_SAS());
        return this;
    }

    /** Sets the name of a shm endpoint, which is also the name of its file. */
    public Info sourceName(String name) {
        Libc.free(fi_info.src_addr(pointer()));
        MemorySegment text = C_HEAP.allocateFrom(name);
        fi_info.src_addr(pointer, text);
        fi_info.src_addrlen(pointer, text.byteSize());
        return this;
    }

    /** Asks for unreliable datagram endpoints that one thread drives. */
    public Info datagrams() {
        MemorySegment info = pointer();
        fi_info.caps(info, Fi.FI_MSG());
        fi_info.mode(info, Fi.FI_RX_CQ_DATA() | Fi.FI_MSG_PREFIX());
        fi_ep_attr.type(fi_info.ep_attr(info), Fi.FI_EP_DGRAM());
        fi_domain_attr.threading(fi_info.domain_attr(info), Fi.FI_THREAD_DOMAIN());
        return this;
    }

    /** Asks for one device. */
    public Info domainName(String name) {
        fi_domain_attr.name(fi_info.domain_attr(pointer()), C_HEAP.allocateFrom(name));
        return this;
    }

    /** Sizes the send and the receive queue. */
    public Info queueDepth(int depth) {
        fi_tx_attr.size(fi_info.tx_attr(pointer()), depth);
        fi_rx_attr.size(fi_info.rx_attr(pointer()), depth);
        return this;
    }

    public Info source(@Nullable InetSocketAddress address) {
        Libc.free(fi_info.src_addr(pointer()));
        MemorySegment struct = encodeOnCHeap(address);
        fi_info.src_addr(pointer, struct);
        fi_info.src_addrlen(pointer, struct.byteSize());
        return this;
    }

    public Info destination(InetSocketAddress address) {
        Libc.free(fi_info.dest_addr(pointer()));
        MemorySegment struct = encodeOnCHeap(address);
        fi_info.dest_addr(pointer, struct);
        fi_info.dest_addrlen(pointer, struct.byteSize());
        return this;
    }

    /** Lets a listener take requests of either IP version. */
    public Info anyAddressFamily() {
        fi_info.addr_format(pointer(), Fi.FI_SOCKADDR());
        return this;
    }

    /** Encodes an address in memory that the library may free, and sets this info's address format to match. */
    private MemorySegment encodeOnCHeap(@Nullable InetSocketAddress address) {
        if (address == null) {
            return NULL;
        }
        fi_info.addr_format(pointer, SocketAddresses.format(address));
        return SocketAddresses.encode(address, C_HEAP);
    }

    /** Returns the best match for these hints. This can block for seconds. */
    public Info resolve() throws FabricException {
        return getInfo(null, 0, matches -> matches);
    }

    /** Has the provider list its devices and their addresses anew, which it can from libfabric 2.2. This can block for seconds. */
    public void rescan() {
        if (Library.isAtLeast(2, 2)) {
            try {
                getInfo(null, RESCAN, matches -> matches).close();
            } catch (FabricException e) {
                // There is no device, which the next lookup will report.
            }
        }
    }

    /**
     * Returns the description of the verbs device that has these hints' source address. This can block for seconds.
     *
     * <p>Before 1.20, libfabric can list every device whose name starts with that device's, such as {@code mlx5_10} for
     * {@code mlx5_1}, and in any order. The right one therefore has the shortest name.
     */
    public Info resolveDeviceOfSource() throws FabricException {
        return getInfo(null, 0, Info::withShortestName);
    }

    private static MemorySegment withShortestName(MemorySegment matches) {
        MemorySegment best = matches;
        for (MemorySegment match = matches; match.address() != 0; match = fi_info.next(match)) {
            best = domainNameOf(match).length() < domainNameOf(best).length() ? match : best;
        }
        return best;
    }

    /** Returns the description of a listener that is tied to no device. This can block for seconds. */
    public Info resolveWildcard() throws FabricException {
        return getInfo("0", Fi.FI_SOURCE(), matches -> matches);
    }

    /** Asks libfabric for the list of matches, and returns a copy of the one that {@code choose} picks from it. */
    private Info getInfo(@Nullable String service, long flags, UnaryOperator<MemorySegment> choose)
            throws FabricException {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment result = arena.allocate(C_POINTER);
            MemorySegment port = service == null ? NULL : arena.allocateFrom(service);
            FabricException.check(
                    "fi_getinfo",
                    Libfabric.fi_getinfo(Fi.NETTY_RDMA_API_VERSION(), NULL, port, flags, pointer(), result));
            try (Info matches = new Info(result.get(C_POINTER, 0))) {
                return new Info(orOutOfMemory(Libfabric.fi_dupinfo(choose.apply(matches.pointer))));
            }
        }
    }

    /** Any number of threads may copy an info that nobody changes. */
    public Info copy() {
        return new Info(orOutOfMemory(Libfabric.fi_dupinfo(pointer())));
    }

    public @Nullable InetSocketAddress source() {
        return SocketAddresses.decode(fi_info.src_addr(pointer()));
    }

    public @Nullable InetSocketAddress destination() {
        return SocketAddresses.decode(fi_info.dest_addr(pointer()));
    }

    /** Returns the device's name, such as {@code mlx5_0}. */
    public String domainName() {
        return domainNameOf(pointer());
    }

    private static String domainNameOf(MemorySegment info) {
        MemorySegment name = fi_domain_attr.name(fi_info.domain_attr(info));
        return name.address() == 0 ? "" : name.getString(0);
    }

    /** Tells whether the provider sends from and receives into registered memory only. */
    public boolean needsRegistration() {
        return (fi_domain_attr.mr_mode(fi_info.domain_attr(pointer())) & Fi.FI_MR_LOCAL()) != 0;
    }

    /** Tells whether a peer names registered memory by its address, rather than by an offset. */
    public boolean usesVirtualAddresses() {
        return (fi_domain_attr.mr_mode(fi_info.domain_attr(pointer())) & Fi.FI_MR_VIRT_ADDR()) != 0;
    }

    /** Returns the most bytes that can be sent with no completion. */
    public int injectSize() {
        return (int) fi_tx_attr.inject_size(fi_info.tx_attr(pointer()));
    }

    /** Keeps an endpoint from copying small messages into the device's queue, in place of their address. */
    void disableInlineSends() {
        fi_tx_attr.inject_size(fi_info.tx_attr(pointer()), 0);
    }

    /** Returns the most buffers that one send can gather. */
    int maxSendPieces() {
        return (int) fi_tx_attr.iov_limit(fi_info.tx_attr(pointer()));
    }

    /** Returns how many sends can be posted at once. */
    public int sendDepth() {
        return (int) fi_tx_attr.size(fi_info.tx_attr(pointer()));
    }

    /** Returns how many receives can be posted at once. */
    public int receiveDepth() {
        return (int) fi_rx_attr.size(fi_info.rx_attr(pointer()));
    }

    /** Returns how many bytes the provider puts ahead of each received datagram. */
    public int prefixSize() {
        return (int) fi_ep_attr.msg_prefix_size(fi_info.ep_attr(pointer()));
    }

    /** Returns the most bytes that one operation moves. */
    public int maxMessageSize() {
        long size = fi_ep_attr.max_msg_size(fi_info.ep_attr(pointer()));
        return size < 0 ? Integer.MAX_VALUE : (int) Math.min(size, Integer.MAX_VALUE);
    }

    MemorySegment pointer() {
        if (pointer.address() == 0) {
            throw new IllegalStateException("Info is closed");
        }
        return pointer;
    }

    @Override
    public void close() {
        Libfabric.fi_freeinfo(pointer);
        pointer = NULL;
    }

    private static MemorySegment orOutOfMemory(MemorySegment allocation) {
        if (allocation.address() == 0) {
            throw new OutOfMemoryError("the C heap is exhausted");
        }
        return allocation;
    }
}
