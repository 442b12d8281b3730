package dev.nettyrdma.provider;

import dev.nettyrdma.fabric.Info;
import dev.nettyrdma.stream.Geometry;
import java.io.IOException;
import java.net.InetSocketAddress;
import org.jspecify.annotations.Nullable;

/** libfabric's emulation over kernel TCP. It runs the same protocol as verbs on machines that have no RDMA device. */
final class TcpProvider extends MsgProvider {
    /** Larger than on verbs, because each frame costs system calls here and a slot pins no memory. */
    private static final int LARGE_SLOT_PAYLOAD = 512 << 10;

    /** A send is a system call, so copying several buffers into one frame pays up to a larger size than on verbs. */
    private static final int IN_PLACE_THRESHOLD = (64 << 10) + 1;

    /** A reply is a send of its own in any case, so a copy saves no system call. */
    private static final int REPLY_IN_PLACE_THRESHOLD = 32 << 10;

    TcpProvider() {
        super("tcp", Geometry.growingTo(LARGE_SLOT_PAYLOAD), IN_PLACE_THRESHOLD);
    }

    @Override
    public int inPlaceThresholdForReply() {
        return REPLY_IN_PLACE_THRESHOLD;
    }

    @Override
    public Info route(@Nullable InetSocketAddress local, InetSocketAddress remote) throws IOException {
        InetSocketAddress source = local == null ? null : Routes.inFamilyOf(remote, local);
        return Catalog.template(this).source(source).destination(remote);
    }

    /** Returns one name for all endpoints: any tcp domain serves any interface, so a loop needs only one. */
    @Override
    public String domainName(Info endpoint) {
        return "";
    }

    /** Returns true, because from libfabric 2.6 one progress engine serves both event and completion queues. */
    @Override
    public boolean eventReadsAddCompletions() {
        return true;
    }

    @Override
    public boolean reportsDialledAddress() {
        return false;
    }

    @Override
    public boolean waitsOnAcceptedSockets() {
        return true;
    }

    @Override
    String whyNoEndpoints() {
        return "it offers no connected endpoints here; bring up a network interface. " + Diagnosis.LOG_LEVEL_HINT;
    }
}
