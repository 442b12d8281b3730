package dev.nettyrdma.provider;

import dev.nettyrdma.fabric.Info;
import dev.nettyrdma.fabric.Library;
import dev.nettyrdma.fabric.ShmSignals;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** Shared memory between the processes of one host. Each endpoint is a file in the {@link ShmDirectory}. */
final class ShmProvider extends RdmProvider {
    private static final int OFFER_CODE = 1;

    /** The largest eager message. A larger one would make every peer of the endpoint wait for the slowest. */
    private static final int FRAME_SIZE = 4 << 10;

    /** Every buffer is copied, because a copy into a frame that stays in the cache costs less than a completion. */
    private static final int IN_PLACE_THRESHOLD = Integer.MAX_VALUE;

    ShmProvider() {
        super("shm", "shm", OFFER_CODE, FRAME_SIZE, IN_PLACE_THRESHOLD);
    }

    /**
     * Also does the one-time set-up: it keeps shm from replacing the JVM's signal handlers, and deletes the files
     * of dead processes.
     */
    @Override
    Info discover() throws IOException {
        Info template = super.discover();
        try (Info info = template.copy()) {
            OpenFiles.openIfSpare(() -> {
                ShmSignals.disarm(info.sourceName(ShmDirectory.newName()));
                return info;
            });
        } catch (IOException e) {
            template.close();
            throw e;
        }
        ShmDirectory.deleteStaleFiles();
        return template;
    }

    /**
     * Names the endpoint's file. It requires spare descriptors, because libfabric 2.6 crashes if it runs out of them
     * while it makes that file.
     */
    @Override
    public <T> T openEndpoint(Info info, EndpointOpener<T> opener) throws IOException {
        return OpenFiles.openIfSpare(() -> {
            String name = ShmDirectory.newName();
            info.sourceName(name);
            return opener.open(new ShmHooks(name));
        });
    }

    @Override
    public @Nullable String whyUnreachable(byte[] peerName, int version) {
        return version != Library.versionCode()
                ? "the peer has another libfabric version, whose shm files differ"
                : ShmDirectory.whyUnusable(peerName);
    }

    @Override
    public boolean isForOneHost() {
        return true;
    }

    @Override
    public boolean canBeBlockedByDeadPeer() {
        return true;
    }

    @Override
    String whyMissing() {
        return "/dev/shm has less than 16 MiB free for each core (docker run --shm-size), or this libfabric was built without shm. "
                + Diagnosis.LOG_LEVEL_HINT;
    }
}
