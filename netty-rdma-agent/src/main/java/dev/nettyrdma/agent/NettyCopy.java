package dev.nettyrdma.agent;

import java.io.IOException;
import java.lang.reflect.InvocationTargetException;
import java.net.URISyntaxException;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** One set of Netty's classes in this JVM. On first use it decides whether the agent can serve it, and says why not. */
final class NettyCopy {
    static final String TOO_OLD = "that is older than Netty 4.2.6; upgrade it";

    private static final String CHANNEL = "channel.Channel";

    /** Classes that the transport needs and that Netty's own clients or servers do not, so a minimised jar may lack them. */
    private static final List<String> RARELY_USED = List.of(
            "channel.AbstractServerChannel",
            "channel.ServerChannelRecvByteBufAllocator",
            "channel.socket.ServerSocketChannelConfig",
            "bootstrap.ServerBootstrapConfig",
            "channel.DefaultFileRegion",
            "util.collection.LongObjectHashMap");

    private final Class<?> channel;
    private final Host host;

    /** What stands for {@code io.netty.} in this copy. */
    private final String netty;

    private boolean decided;
    private @Nullable Class<?> hooks;

    NettyCopy(Class<?> channel, Host host) {
        this.channel = channel;
        this.host = host;
        netty = channel.getName().substring(0, channel.getName().length() - CHANNEL.length());
    }

    static String offFor(String netty, String reason) {
        return "the agent is off for " + netty.substring(0, netty.length() - 1) + ", because " + reason;
    }

    /** Returns this copy's class {@code Hooks}, or null if it is to be left alone. */
    synchronized @Nullable Class<?> hooks() {
        if (!decided) {
            decided = true;
            String obstacle;
            try {
                obstacle = obstacle();
                if (obstacle == null) {
                    hooks = start();
                    return hooks;
                }
            } catch (InvocationTargetException e) {
                obstacle = e.getCause() instanceof IllegalArgumentException refusal
                        ? refusal.getMessage()
                        : "it failed to start: " + e.getCause();
            } catch (IOException
                    | URISyntaxException
                    | ReflectiveOperationException
                    | RuntimeException
                    | LinkageError e) {
                obstacle = "it failed to start: " + e;
            }
            host.notices.accept(offFor(netty, String.valueOf(obstacle)));
        }
        return hooks;
    }

    private @Nullable String obstacle() {
        if (!isRecentEnough()) {
            return TOO_OLD;
        }
        String noNative = netty + "transport.noNative";
        if (Set.of("true", "yes", "1")
                .contains(System.getProperty(noNative, "").strip().toLowerCase(Locale.ROOT))) {
            return noNative + " is set; unset it to allow native transports";
        }
        for (String name : RARELY_USED) {
            if (!canLoad(name)) {
                return "it lacks " + netty + name + "; do not minimise Netty in the program's jar";
            }
        }
        return null;
    }

    private boolean canLoad(String name) {
        try {
            load(name);
            return true;
        } catch (ClassNotFoundException e) {
            return false;
        }
    }

    /** Looks for a method that is new in 4.2.6. A relocated Netty's version files cannot be trusted. */
    private boolean isRecentEnough() {
        try {
            load("util.internal.StringUtil").getMethod("className", Object.class);
            return true;
        } catch (ReflectiveOperationException e) {
            return false;
        }
    }

    private Class<?> load(String name) throws ClassNotFoundException {
        return Class.forName(netty + name, false, channel.getClassLoader());
    }

    private Class<?> start() throws IOException, URISyntaxException, ReflectiveOperationException {
        CopyLoader loader = new CopyLoader(host.sharedLoader(), channel.getClassLoader(), netty);
        // On the module path, the hooks and the transport could not otherwise read Netty's private fields.
        open(channel.getModule(), loader, "channel", "channel.pool");
        open(load("util.AttributeMap").getModule(), loader, "util", "util.concurrent");
        Class<?> started = loader.loadClass("dev.nettyrdma.agent.netty.Hooks");
        host.announce((String) started.getMethod("start", Consumer.class).invoke(null, host.notices));
        return started;
    }

    private void open(Module module, CopyLoader to, String... packages) {
        for (String name : packages) {
            if (module.getPackages().contains(netty + name)) {
                host.instrumentation.redefineModule(
                        module,
                        Set.of(),
                        Map.of(),
                        Map.of(netty + name, Set.of(to.getUnnamedModule())),
                        Set.of(),
                        Map.of());
            }
        }
    }
}
