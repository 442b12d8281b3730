package dev.nettyrdma.agent;

import static java.util.Objects.requireNonNull;

import java.io.File;
import java.io.IOException;
import java.lang.instrument.Instrumentation;
import java.net.URISyntaxException;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.jar.JarFile;
import org.jspecify.annotations.Nullable;

/** The JVM that the agent runs in, with what all its copies of Netty share. This class is thread-safe. */
final class Host {
    final Instrumentation instrumentation;
    final Consumer<String> notices;

    private @Nullable JarLoader shared;
    private boolean serving;

    Host(Instrumentation instrumentation, Consumer<String> notices) {
        this.instrumentation = instrumentation;
        this.notices = notices;
    }

    /** Returns the loader of the classes that exist once: the bindings, their wrappers and the package {@code .shared}. */
    synchronized JarLoader sharedLoader() throws IOException, URISyntaxException {
        if (shared == null) {
            File jar = new File(Host.class
                    .getProtectionDomain()
                    .getCodeSource()
                    .getLocation()
                    .toURI());
            shared = new JarLoader("netty-rdma", new JarFile(jar, false));
            // JdkAccess needs these. No class of the program's gains anything, since this loader has a module of its
            // own.
            Set<Module> own = Set.of(shared.getUnnamedModule());
            instrumentation.redefineModule(
                    Object.class.getModule(),
                    Set.of(),
                    Map.of("jdk.internal.module", own),
                    Map.of("java.lang", own, "java.io", own),
                    Set.of(),
                    Map.of());
        }
        return shared;
    }

    /** Says that the agent is at work, and has the summary printed at exit. Only the first call does anything. */
    synchronized void announce(String line) throws ReflectiveOperationException {
        if (!serving) {
            serving = true;
            notices.accept(line);
            requireNonNull(shared)
                    .loadClass("dev.nettyrdma.agent.shared.ExitSummary")
                    .getMethod("install", Consumer.class)
                    .invoke(null, notices);
        }
    }
}
