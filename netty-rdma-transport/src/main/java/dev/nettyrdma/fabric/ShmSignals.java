package dev.nettyrdma.fabric;

import static java.lang.foreign.MemorySegment.NULL;

import dev.nettyrdma.bindings.Libc;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/**
 * Keeps the shm provider's signal handlers out of the JVM. The provider installs them with the process's first
 * endpoint, and they delete every endpoint's file on a SIGSEGV, which the JVM raises in normal operation. So this class
 * opens a throwaway endpoint first, while there is no file to lose, and then restores the JVM's handlers.
 */
public final class ShmSignals {
    private static final int[] REPLACED_SIGNALS = {Libc.SIGSEGV(), Libc.SIGBUS(), Libc.SIGINT(), Libc.SIGTERM()};

    private ShmSignals() {}

    /** Triggers the provider's one-time installation and undoes it. Call this before opening any shm endpoint. */
    public static void disarm(Info shm) throws FabricException {
        // Another copy of this class could take the provider's handlers for the JVM's, and put them back for good.
        synchronized (ProcessWide.get("library.lock", Object::new)) {
            openAndRestore(shm);
        }
    }

    private static void openAndRestore(Info shm) throws FabricException {
        try (Arena arena = Arena.ofConfined();
                Fabric fabric = Fabric.open(shm);
                Domain domain = fabric.openDomain(shm)) {
            MemorySegment[] actions = new MemorySegment[REPLACED_SIGNALS.length];
            for (int i = 0; i < REPLACED_SIGNALS.length; i++) {
                actions[i] = arena.allocate(Libc.NETTY_RDMA_SIGACTION_SIZE(), Long.BYTES);
                Libc.sigaction(REPLACED_SIGNALS[i], NULL, actions[i]);
            }
            try (AddressVector peers = domain.openAddressVector(1);
                    TaggedQueue queue = domain.openTaggedQueue(1)) {
                TaggedEndpoint endpoint;
                try {
                    endpoint = domain.openTaggedEndpoint(shm);
                } finally {
                    for (int i = 0; i < REPLACED_SIGNALS.length; i++) {
                        Libc.sigaction(REPLACED_SIGNALS[i], actions[i], NULL);
                    }
                }
                try (endpoint) {
                    // libfabric 1.17 cannot close an endpoint that was never enabled.
                    endpoint.start(peers, queue);
                }
            }
        }
    }
}
