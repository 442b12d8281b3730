package dev.nettyrdma.agent.shared;

import dev.nettyrdma.management.ProviderStatus;
import dev.nettyrdma.status.Census;
import java.util.List;
import java.util.StringJoiner;
import java.util.function.Consumer;

/** The line that says, as the JVM exits, what each provider has carried. */
public final class ExitSummary {
    private ExitSummary() {}

    public static void install(Consumer<String> notices) {
        Thread hook = Thread.ofPlatform()
                .name("rdma-summary")
                .inheritInheritableThreadLocals(false)
                .unstarted(() -> notices.accept(describe(new Census().getProviders())));
        hook.setContextClassLoader(ClassLoader.getSystemClassLoader());
        try {
            Runtime.getRuntime().addShutdownHook(hook);
        } catch (IllegalStateException e) {
            // The program first used Netty in a shutdown hook of its own.
        }
    }

    private static String describe(List<ProviderStatus> providers) {
        StringJoiner line = new StringJoiner("; ", "carried ", "").setEmptyValue("carried no connection");
        for (ProviderStatus totals : providers) {
            line.add(totals.totalConnections()
                    + (totals.totalConnections() == 1 ? " connection on " : " connections on ") + totals.provider()
                    + ", " + totals.bytesSent() + " B sent, " + totals.bytesReceived() + " B received");
        }
        return line.toString();
    }
}
