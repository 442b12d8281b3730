package dev.nettyrdma.provider;

import dev.nettyrdma.fabric.EnvironmentOverlay;
import dev.nettyrdma.fabric.Info;
import dev.nettyrdma.fabric.LibraryVariables;
import java.io.IOException;

/** libfabric's reliable datagrams on top of verbs. */
final class RxmProvider extends RdmProvider {
    private static final int OFFER_CODE = 3;

    /** For a larger message, rxm gives the peer a key to the sender's memory. {@link LibraryVariables} sets this size. */
    private static final int FRAME_SIZE = 16 << 10;

    private static final int IN_PLACE_THRESHOLD = 2 << 10;

    RxmProvider() {
        super("rxm", "verbs;ofi_rxm", OFFER_CODE, FRAME_SIZE, IN_PLACE_THRESHOLD);
    }

    @Override
    Info discover() throws IOException {
        EnvironmentOverlay variables = LibraryVariables.forRxm();
        try (variables) {
            return super.discover();
        }
    }

    @Override
    public <T> T openEndpoint(Info info, EndpointOpener<T> opener) throws IOException {
        EnvironmentOverlay variables = LibraryVariables.forRxm();
        try (variables) {
            return opener.open(RxmHooks.forNewEndpoint(this));
        }
    }

    /** Returns false: the source is the sender's own claim, and can name another peer once the sender has gone. */
    @Override
    public boolean reportsTrueSender() {
        return false;
    }

    @Override
    public boolean usesVerbsDevice() {
        return true;
    }

    @Override
    String whyMissing() {
        return DeviceDiagnosis.whyNoUsableDevice();
    }
}
