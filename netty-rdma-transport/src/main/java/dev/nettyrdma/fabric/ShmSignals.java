package dev.nettyrdma.fabric;

import static java.lang.foreign.MemorySegment.NULL;

import dev.nettyrdma.bindings.Libc;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/**
 * The first shm endpoint installs signal handlers that delete every endpoint's file, and the JVM raises SIGSEGV as a
 * matter of routine. So this has them installed while there is no file, and puts the JVM's back.
 */
public final class ShmSignals {
    private static final int[] TAKEN = {Libc.SIGSEGV(), Libc.SIGBUS(), Libc.SIGINT(), Libc.SIGTERM()};

    private ShmSignals() {}

    /** Must precede any other shm endpoint. */
    public static void disarm(Info shm) throws FabricException {
        try (Arena arena = Arena.ofConfined();
                Fabric fabric = Fabric.open(shm);
                Domain domain = fabric.openDomain(shm)) {
            MemorySegment[] actions = new MemorySegment[TAKEN.length];
            for (int i = 0; i < TAKEN.length; i++) {
                actions[i] = arena.allocate(Libc.NETTY_RDMA_SIGACTION_SIZE(), Long.BYTES);
                Libc.sigaction(TAKEN[i], NULL, actions[i]);
            }
            try (AddressVector peers = domain.openAddressVector(1);
                    TaggedQueue queue = domain.openTaggedQueue(1)) {
                TaggedEndpoint endpoint;
                try {
                    endpoint = domain.openTaggedEndpoint(shm);
                } finally {
                    for (int i = 0; i < TAKEN.length; i++) {
                        Libc.sigaction(TAKEN[i], actions[i], NULL);
                    }
                }
                try (endpoint) {
                    endpoint.start(peers, queue); // 1.17 cannot close one that was never enabled.
                }
            }
        }
    }
}
