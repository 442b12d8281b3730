package dev.nettyrdma.fabric;

import static java.lang.foreign.MemorySegment.NULL;

import dev.nettyrdma.bindings.Fi;
import dev.nettyrdma.bindings.fi_av_attr;
import dev.nettyrdma.bindings.fi_cq_attr;
import dev.nettyrdma.bindings.fi_ops_domain;
import dev.nettyrdma.bindings.fi_ops_mr;
import dev.nettyrdma.bindings.fid_domain;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * An {@code fid_domain}: an open device, from which endpoints, queues and registrations are made. It is opened with
 * {@code FI_THREAD_DOMAIN}, so one thread at a time may use it and the objects made from it.
 */
public final class Domain extends Fid {
    private final Fabric fabric;
    private final int maxSendPieces;
    private final boolean ignoresInlineSends;
    private final String device;
    private final @Nullable Object deviceIdentity;
    private long lastKey;

    Domain(Fabric fabric, MemorySegment pointer, Info info) {
        super(pointer);
        this.fabric = fabric;
        device = info.domainName();
        deviceIdentity = identityOf(device);
        maxSendPieces = Math.min(info.maxSendPieces(), Gather.MAX_PIECES);
        ignoresInlineSends = info.needsRegistration() && isMana(device);
    }

    /** Tells whether the RDMA device is still there. One that was removed and added again is another device. */
    public boolean hasItsDevice() {
        return Objects.equals(deviceIdentity, identityOf(device));
    }

    /** Returns what tells an RDMA device from any other, also from one that had its name before. It is null if there is none. */
    public static @Nullable Object identityOf(String device) {
        try {
            return Files.getAttribute(Path.of("/sys/class/infiniband", device), "fileKey");
        } catch (IOException e) {
            return null;
        }
    }

    /**
     * Recognises Azure's MANA adapter, whose driver accepts inline sends and then ignores the flag. For a short write or
     * gathered send, libfabric would have it read from a copy on the stack, with no key, which breaks the connection.
     * The kernel calls the device {@code mana_N}, but udev may rename it, so this also looks at its driver.
     */
    private static boolean isMana(String device) {
        try {
            return device.startsWith("mana_")
                    || Files.readSymbolicLink(Path.of("/sys/class/infiniband", device, "device/driver"))
                            .endsWith("mana");
        } catch (IOException e) {
            return false; // It is not a PCI device.
        }
    }

    /** Returns how many buffers a send can come from. Alibaba's erdma adapter reports that it takes only one. */
    public int maxSendPieces() {
        return maxSendPieces;
    }

    /**
     * Opens a completion queue.
     *
     * @param vector which of the device's interrupts wakes the queue's waiter
     */
    public CompletionQueue openCompletionQueue(int size, int vector) throws FabricException {
        return new CompletionQueue(fabric, openQueue(size, Fi.FI_CQ_FORMAT_MSG(), Fi.FI_WAIT_FD(), vector));
    }

    /** Opens a completion queue for a {@link TaggedEndpoint}. It has no wait object, and so can only be polled. */
    public TaggedQueue openTaggedQueue(int size) throws FabricException {
        return new TaggedQueue(openQueue(size, Fi.FI_CQ_FORMAT_TAGGED(), Fi.FI_WAIT_NONE(), 0));
    }

    private MemorySegment openQueue(int size, int format, int waitObject, int vector) throws FabricException {
        MemorySegment function = fi_ops_domain.cq_open(fid_domain.ops(pointer()));
        return open("fi_cq_open", (arena, result) -> {
            MemorySegment attributes = fi_cq_attr.allocate(arena);
            fi_cq_attr.size(attributes, size);
            fi_cq_attr.format(attributes, format);
            fi_cq_attr.wait_obj(attributes, waitObject);
            if (vector != 0) {
                fi_cq_attr.flags(attributes, Fi.FI_AFFINITY());
                fi_cq_attr.signaling_vector(attributes, vector);
            }
            return fi_ops_domain.cq_open.invoke(function, pointer(), attributes, result, NULL);
        });
    }

    /** Opens a connected endpoint. For a client on verbs 1.17 this resolves the destination, blocking for up to 2 s. */
    public Endpoint openEndpoint(Info info) throws FabricException {
        if (ignoresInlineSends) {
            info.disableInlineSends();
        }
        return new Endpoint(endpoint(info));
    }

    /** Opens an unreliable datagram endpoint. On udp this already binds the info's source address. */
    public DatagramEndpoint openDatagramEndpoint(Info info) throws FabricException {
        return new DatagramEndpoint(endpoint(info));
    }

    public TaggedEndpoint openTaggedEndpoint(Info info) throws FabricException {
        return new TaggedEndpoint(endpoint(info));
    }

    private MemorySegment endpoint(Info info) throws FabricException {
        MemorySegment function = fi_ops_domain.endpoint(fid_domain.ops(pointer()));
        return open(
                "fi_endpoint",
                (arena, result) -> fi_ops_domain.endpoint.invoke(function, pointer(), info.pointer(), result, NULL));
    }

    public AddressVector openAddressVector(int expectedPeers) throws FabricException {
        MemorySegment function = fi_ops_domain.av_open(fid_domain.ops(pointer()));
        return new AddressVector(open("fi_av_open", (arena, result) -> {
            MemorySegment attributes = fi_av_attr.allocate(arena);
            fi_av_attr.count(attributes, expectedPeers);
            return fi_ops_domain.av_open.invoke(function, pointer(), attributes, result, NULL);
        }));
    }

    /** Registers memory for sends and receives. No peer gets access to it. */
    public Registration register(long address, long length) throws FabricException {
        return register(address, length, Fi.FI_SEND() | Fi.FI_RECV(), ++lastKey);
    }

    /**
     * Registers memory for peers to read or write. With verbs, any thread may call this.
     *
     * @param key the key to use, unless the provider picks its own
     */
    public Registration expose(long address, long length, boolean readable, boolean writable, long key)
            throws FabricException {
        return register(
                address, length, (readable ? Fi.FI_REMOTE_READ() : 0) | (writable ? Fi.FI_REMOTE_WRITE() : 0), key);
    }

    private Registration register(long address, long length, long access, long key) throws FabricException {
        MemorySegment function = fi_ops_mr.reg(fid_domain.mr(pointer()));
        MemorySegment memory = MemorySegment.ofAddress(address);
        return new Registration(open(
                "fi_mr_reg",
                (arena, result) ->
                        fi_ops_mr.reg.invoke(function, pointer(), memory, length, access, 0, key, 0, result, NULL)));
    }
}
