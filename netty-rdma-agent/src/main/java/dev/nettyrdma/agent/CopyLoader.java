package dev.nettyrdma.agent;

import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Defines the transport for one copy of Netty. It takes Netty from that copy's loader and nothing else, so it never mixes
 * with a netty-rdma that the program brings itself.
 */
final class CopyLoader extends JarLoader {
    private static final List<String> SHARED = List.of(OWN + "bindings.", OWN + "fabric.", OWN + "agent.shared.");

    static {
        registerAsParallelCapable();
    }

    private final JarLoader shared;
    private final @Nullable ClassLoader nettyLoader;

    /** What stands for {@code io.netty.} in that copy. */
    private final String netty;

    CopyLoader(JarLoader shared, @Nullable ClassLoader nettyLoader, String netty) {
        super("netty-rdma", shared.jar);
        this.shared = shared;
        this.nettyLoader = nettyLoader;
        this.netty = netty;
    }

    @Override
    protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
        if (name.startsWith(netty)) {
            return Class.forName(name, false, nettyLoader);
        }
        for (String prefix : SHARED) {
            if (name.startsWith(prefix)) {
                return shared.loadClass(name);
            }
        }
        return super.loadClass(name, resolve);
    }

    @Override
    byte[] adapt(byte[] classFile) throws IOException {
        return Relocation.apply(classFile, netty);
    }
}
