package dev.nettyrdma.provider;

import dev.nettyrdma.fabric.Info;
import java.io.IOException;

/** AWS's Elastic Fabric Adapter. It has not been tested on a device. */
final class EfaProvider extends RdmProvider {
    private static final int OFFER_CODE = 2;
    private static final int FRAME_SIZE = 8 << 10;
    private static final int IN_PLACE_THRESHOLD = 2 << 10;

    /** efa pins a packet for each entry of its send and receive queue, which by default have thousands each. */
    private static final int MAX_QUEUE_DEPTH = 1024;

    /** An estimate of such a packet: the device's MTU of under 9,000 bytes, and efa's record of it. */
    private static final long PACKET_BYTES = 10 << 10;

    /** The size of efa's smallest address vector. */
    private static final int MAX_PEERS = 16_384;

    EfaProvider() {
        this("efa");
    }

    /** Lets a test run this class on another of libfabric's providers. */
    EfaProvider(String fabricName) {
        super("efa", fabricName, OFFER_CODE, FRAME_SIZE, IN_PLACE_THRESHOLD);
    }

    @Override
    public <T> T openEndpoint(Info info, EndpointOpener<T> opener) throws IOException {
        int depth = Math.min(MAX_QUEUE_DEPTH, Math.min(info.sendDepth(), info.receiveDepth()));
        info.queueDepth(depth);
        return opener.open(new PinningHooks(this, 2L * depth * PACKET_BYTES));
    }

    @Override
    public int maxPeers() {
        return MAX_PEERS;
    }

    @Override
    String whyMissing() {
        return "this machine has no EFA device, or this libfabric was built without efa. " + Diagnosis.LOG_LEVEL_HINT;
    }
}
