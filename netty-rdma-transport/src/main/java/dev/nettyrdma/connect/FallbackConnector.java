package dev.nettyrdma.connect;

import dev.nettyrdma.loop.Counter;
import dev.nettyrdma.loop.Engine;
import dev.nettyrdma.provider.Catalog;
import dev.nettyrdma.provider.Diagnosis;
import dev.nettyrdma.provider.FabricProvider;
import dev.nettyrdma.provider.FallbackLog;
import dev.nettyrdma.provider.Provider;
import dev.nettyrdma.stream.Sink;
import java.io.IOException;
import java.net.ConnectException;
import java.net.InetSocketAddress;
import java.util.ArrayDeque;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Connects over the first provider of a list that can. The caller times the whole, and so the last provider. */
public final class FallbackConnector {
    /** A verbs connect into a black hole takes 102 s to fail. */
    private static final long ATTEMPT_MILLIS = 2000;

    /** Where to connect, and what the stream is to deliver to. */
    public record Target(InetSocketAddress remote, @Nullable InetSocketAddress local, Sink sink, int window) {}

    /** Gets one call, on the loop, unless the connect is cancelled. */
    public interface Outcome {
        void onConnected(Connection connection);

        void onFailed(IOException cause);
    }

    /** Connects over the {@code socket} provider. */
    public interface PlainSocket {
        /** A success passes on what puts the connection to use. Returns what cancels the attempt. */
        Runnable connect(Consumer<Runnable> onConnected, Consumer<IOException> onFailed);
    }

    private final Engine engine;
    private final PlainSocket plainSocket;
    private final ScheduledExecutorService timers;
    private final Target target;
    private final Outcome outcome;
    private final long attemptMillis;
    private final ArrayDeque<Provider> untried;
    private final Map<Provider, IOException> failures = new LinkedHashMap<>();
    private final Set<Provider> skipped = new HashSet<>();

    /** Why the first choice was not used. */
    private Counter fallbackReason = Counter.FALLBACKS_REFUSED;

    private @Nullable Provider current;
    private @Nullable Runnable cancelAttempt;
    private @Nullable Future<?> timer;

    /** The timers must run on the engine's loop. A timeout of 0 means none. */
    public FallbackConnector(
            Engine engine,
            ScheduledExecutorService timers,
            List<Provider> providers,
            long timeoutMillis,
            Target target,
            PlainSocket plainSocket,
            Outcome outcome) {
        this.engine = engine;
        this.plainSocket = plainSocket;
        this.timers = timers;
        this.target = target;
        this.outcome = outcome;
        attemptMillis =
                timeoutMillis == 0 ? ATTEMPT_MILLIS : Math.min(ATTEMPT_MILLIS, timeoutMillis / providers.size());
        untried = new ArrayDeque<>(providers);
    }

    public void start() {
        // Loading the library takes a moment, which is not the first provider's to pay for.
        CompletableFuture<Void> prepared = Catalog.prepare(List.copyOf(untried));
        if (prepared.isDone()) {
            tryNext();
        } else {
            prepared.whenComplete((ignored, error) -> engine.execute(this::tryNext));
        }
    }

    public void cancel() {
        untried.clear();
        endAttempt();
    }

    /** Says how far the connect has got, for the message of a timeout. */
    public String describe() {
        return (failures.isEmpty() ? "" : FallbackLog.describe(failures) + ", ")
                + (current == null
                        ? "libfabric was still loading"
                        : current + " [no answer; check that the host is up"
                                + " and that a netty-rdma server accepts there on " + current + "]");
    }

    private void tryNext() {
        Provider provider = untried.poll();
        if (provider == null) {
            return;
        }
        current = provider;
        if (!untried.isEmpty()) {
            if (Catalog.has(provider) && RecentFailures.contains(provider, target.remote)) {
                skipped.add(provider);
                onFailed(provider, Counter.FALLBACKS_REMEMBERED, new ConnectException("it failed a moment ago"));
                return;
            }
            Runnable giveUp = () -> onFailed(
                    provider,
                    Counter.FALLBACKS_TIMED_OUT,
                    new ConnectException("no answer in " + attemptMillis + " ms"));
            timer = timers.schedule(giveUp, attemptMillis, TimeUnit.MILLISECONDS);
        }
        if (!(provider instanceof FabricProvider fabric)) {
            Runnable cancel =
                    plainSocket.connect(use -> onConnected(provider, use), cause -> onFailed(provider, cause));
            cancelAttempt = current == provider ? cancel : cancelAttempt; // It may have failed already.
            return;
        }
        FabricConnectAttempt next = new FabricConnectAttempt(engine, fabric, target, new Outcome() {
            @Override
            public void onConnected(Connection connection) {
                FallbackConnector.this.onConnected(provider, () -> outcome.onConnected(connection));
            }

            @Override
            public void onFailed(IOException cause) {
                FallbackConnector.this.onFailed(provider, cause);
            }
        });
        cancelAttempt = next::cancel;
        next.start();
    }

    private void endAttempt() {
        if (timer != null) {
            timer.cancel(false);
            timer = null;
        }
        if (cancelAttempt != null) {
            cancelAttempt.run();
            cancelAttempt = null;
        }
    }

    private void onConnected(Provider used, Runnable use) {
        cancel();
        if (!failures.isEmpty()) {
            // Only now is it known that the peer lacks those providers, rather than being down.
            failures.keySet().stream()
                    .filter(provider -> !skipped.contains(provider))
                    .forEach(provider -> RecentFailures.remember(provider, target.remote));
            engine.counters().increment(fallbackReason);
            FallbackLog.report("Connected to", target.remote, used, failures);
        }
        use.run();
    }

    private void onFailed(Provider provider, IOException cause) {
        onFailed(provider, Catalog.fallbackFrom(provider), cause);
    }

    private void onFailed(Provider provider, Counter reason, IOException cause) {
        endAttempt();
        if (!untried.isEmpty()) {
            fallbackReason = failures.isEmpty() ? reason : fallbackReason;
            failures.put(provider, cause);
            tryNext();
            return;
        }
        skipped.forEach(other -> RecentFailures.forget(other, target.remote));
        String others = failures.isEmpty() ? "" : ", after " + FallbackLog.describe(failures);
        outcome.onFailed(Diagnosis.reworded(cause, cause.getMessage() + " (over " + provider + others + ")"));
    }
}
