package dev.nettyrdma.agent;

import java.lang.instrument.ClassFileTransformer;
import java.lang.instrument.Instrumentation;
import java.security.ProtectionDomain;
import java.util.HashSet;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The agent's entry point. It watches the names of the classes that load, and does nothing more until one of them is
 * Netty's. It is compiled for Java 8, so that it can sit in the {@code JAVA_TOOL_OPTIONS} of any JVM, and it has no lambda,
 * whose first use would slow that JVM's start.
 */
public final class Agent implements ClassFileTransformer, Consumer<String> {
    private static final int OLDEST_JDK = 25;

    /** How the names of the classes to patch end. What comes before depends on where Netty has been relocated to. */
    private static final String[] TARGETS = {
        "/channel/SingleThreadIoEventLoop",
        "/bootstrap/AbstractBootstrap",
        "/channel/DefaultFileRegion",
        "/channel/nio/NioEventLoop",
        "/channel/epoll/EpollEventLoop",
        "/netty/transport/TransportConnector"
    };

    private static boolean installed;

    private final String arguments;
    private final Instrumentation instrumentation;
    private final Set<String> printed = new HashSet<>();
    private @Nullable ClassFileTransformer patcher;

    private Agent(String arguments, Instrumentation instrumentation) {
        this.arguments = arguments;
        this.instrumentation = instrumentation;
    }

    /** The JVM calls this for each {@code -javaagent} flag, and the flag may well be given twice. */
    public static void premain(@Nullable String arguments, Instrumentation instrumentation) {
        if (!installed) {
            installed = true;
            instrumentation.addTransformer(new Agent(arguments == null ? "" : arguments.trim(), instrumentation));
        }
    }

    @Override
    public byte @Nullable [] transform(
            @Nullable ClassLoader loader,
            @Nullable String name,
            @Nullable Class<?> redefined,
            @Nullable ProtectionDomain domain,
            byte[] bytes) {
        if (name == null || !isTarget(name)) {
            return null;
        }
        String obstacle = obstacle();
        try {
            if (obstacle == null) {
                return patcher().transform(loader, name, redefined, domain, bytes);
            }
        } catch (Exception | LinkageError e) {
            obstacle = "it cannot patch " + name + ": " + e;
        }
        accept("the agent is off, because " + obstacle);
        return null;
    }

    private static boolean isTarget(String name) {
        for (String target : TARGETS) {
            if (name.endsWith(target)) {
                return true;
            }
        }
        return false;
    }

    /** Returns why the agent cannot work in this JVM, or null. */
    private @Nullable String obstacle() {
        String version = System.getProperty("java.specification.version");
        if (version.startsWith("1.") || Integer.parseInt(version) < OLDEST_JDK) {
            return "this is Java " + version + "; it needs " + OLDEST_JDK + " or later";
        }
        String system = System.getProperty("os.name");
        if (!system.equals("Linux")) {
            return "this is " + system + "; it needs Linux";
        }
        if (!arguments.isEmpty()) {
            return "-javaagent has the argument '" + arguments
                    + "'; set system properties instead, as in -Ddev.nettyrdma.providers=verbs,socket";
        }
        return null;
    }

    private synchronized ClassFileTransformer patcher() throws ReflectiveOperationException {
        if (patcher == null) {
            patcher = Class.forName("dev.nettyrdma.agent.Patcher")
                    .asSubclass(ClassFileTransformer.class)
                    .getConstructor(Instrumentation.class, Consumer.class)
                    .newInstance(instrumentation, this);
        }
        return patcher;
    }

    /** Prints a line, unless it has been printed before. The program's own logging may not be set up yet, or any more. */
    @Override
    public void accept(String line) {
        boolean isNew;
        synchronized (printed) {
            isNew = printed.add(line);
        }
        if (isNew) {
            System.err.println("netty-rdma: " + line.replaceAll("\\p{Cntrl}", " "));
        }
    }
}
