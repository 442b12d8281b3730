package dev.nettyrdma.connect;

import dev.nettyrdma.loop.Counter;
import dev.nettyrdma.loop.Engine;
import dev.nettyrdma.provider.Adapters;
import dev.nettyrdma.provider.Catalog;
import dev.nettyrdma.provider.Diagnosis;
import dev.nettyrdma.provider.FabricProvider;
import dev.nettyrdma.provider.FallbackLog;
import dev.nettyrdma.provider.PathSettings;
import dev.nettyrdma.provider.Provider;
import dev.nettyrdma.provider.SocketProvider;
import dev.nettyrdma.stream.Sink;
import java.io.IOException;
import java.net.ConnectException;
import java.net.InetSocketAddress;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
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

/**
 * Connects a client by trying each provider of a list in order, until one succeeds. It runs on the engine's loop.
 *
 * <p>Every provider but the last has a time limit of its own, and is skipped if it has
 * {@linkplain RecentFailures recently failed} for the same peer. The last has no limit here: the caller enforces the
 * overall connect timeout, and calls {@link #cancel} when that expires.
 *
 * <p>On verbs, the kernel resends a lost connect request only after 4.3 s or more, which is past that limit. So one
 * timeout is excused if the host has answered before: the provider gets a second attempt, or if the overall timeout has
 * no room for that, its failure is not remembered.
 */
public final class FallbackConnector {
    /** The longest wait for a provider that is not the last. Left alone, an unanswered verbs connect takes 102 s. */
    private static final long ATTEMPT_MILLIS = 2000;

    /** The same, from when the request was sent, for an address that is {@linkplain FirstLink#isDoubtful doubtful}. */
    private static final long DOUBTFUL_MILLIS = 250;

    /**
     * Describes the connection to make.
     *
     * @param local the address to connect from, or null for any
     * @param sink the reader's side of the stream
     * @param window how many received bytes may wait for the reader
     */
    public record Target(
            InetSocketAddress remote, @Nullable InetSocketAddress local, Sink sink, int window, PathSettings paths) {
        /** Returns the same connection with other addresses. */
        Target at(InetSocketAddress otherRemote, @Nullable InetSocketAddress otherLocal) {
            return new Target(otherRemote, otherLocal, sink, window, paths);
        }
    }

    /**
     * Receives the result, on the loop. It is called at most once, and not at all after a cancellation or if the
     * {@code socket} provider succeeds, which reports through {@link PlainSocket} instead.
     */
    public interface Outcome {
        void onConnected(Connection connection);

        void onFailed(IOException cause);
    }

    /** Connects over the {@code socket} provider. */
    public interface PlainSocket {
        /**
         * Starts a connect over a kernel socket.
         *
         * @param onConnected to be called on success, with an action that hands the socket to the channel. The
         *     connector runs that action once it has recorded any fallback
         * @param onFailed to be called on failure, which may be before this method returns
         * @return an action that cancels the attempt
         */
        Runnable connect(Consumer<Runnable> onConnected, Consumer<IOException> onFailed);
    }

    private final Engine engine;
    private final PlainSocket plainSocket;
    private final ScheduledExecutorService timers;
    private final Target target;
    private final Outcome outcome;
    private final long timeoutMillis;
    private final long attemptMillis;

    /** Whether the overall timeout has room for one more attempt than there are providers. */
    private boolean hasTimeToRetry;

    private final List<Provider> providers;
    private final ArrayDeque<Provider> untried;
    private final Map<Provider, IOException> failures = new LinkedHashMap<>();

    private final FirstLink firstLink;

    /** The attempts that were not made, because {@link RecentFailures} listed them. */
    private final List<Attempt> skipped = new ArrayList<>();

    private record Attempt(Provider provider, InetSocketAddress peer) {}

    /** The failures that {@link RecentFailures} is to be told of, if another attempt succeeds. */
    private final Map<Attempt, IOException> toRemember = new HashMap<>();

    /** Whether a failure of the current attempt is not one of those: it cost no wait, or timed out once and was excused. */
    private boolean excused;

    /** The address by which {@link RecentFailures} knows the current attempt's peer. */
    private InetSocketAddress peer;

    /** Why the first provider was not used. This counter is incremented if a later one connects. */
    private Counter fallbackReason = Counter.FALLBACKS_REFUSED;

    /** The provider whose attempt got only {@link #DOUBTFUL_MILLIS}. It has a full one if all the others fail. */
    private @Nullable Provider cutShort;

    private boolean owesFullAttempt;

    /** Whether verbs was not even tried, since the address is known to be no adapter's. */
    private boolean isOrdinaryAddress;

    private boolean cancelled;
    private @Nullable Provider current;

    /** Where the current attempt goes, which is the target unless that has a {@link LocalEntrance} or a twin. */
    private Target dialled;

    private @Nullable Runnable cancelAttempt;
    private @Nullable Future<?> timer;

    /** The current attempt's place in the loop's {@link OpeningQueue}, if it needs one. */
    private OpeningQueue.@Nullable Ticket ticket;

    /**
     * Prepares a connect, which {@link #start} begins.
     *
     * @param timers schedules the attempts' time limits, and must run them on the engine's loop
     * @param timeoutMillis the overall connect timeout, or 0 for none. Here it only shortens the waits, so
     *     that every provider gets a share
     */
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
        this.timeoutMillis = timeoutMillis;
        attemptMillis =
                timeoutMillis == 0 ? ATTEMPT_MILLIS : Math.clamp(timeoutMillis / providers.size(), 1, ATTEMPT_MILLIS);
        hasTimeToRetry = timeoutMillis == 0 || timeoutMillis >= (providers.size() + 1) * attemptMillis;
        this.providers = providers;
        untried = new ArrayDeque<>(providers);
        dialled = target;
        peer = target.remote;
        firstLink = new FirstLink(target, providers, timers);
    }

    public void start() {
        if (untried.size() == 1 && !(untried.peek() instanceof FabricProvider)) {
            tryNext();
            return;
        }
        // Wait for libfabric to load before the first attempt, so that loading does not count against its time limit.
        CompletableFuture<Void> prepared = Catalog.prepare(List.copyOf(untried));
        if (prepared.isDone()) {
            tryNext();
            return;
        }
        prepared.whenComplete((ignored, error) -> engine.execute(this::onLoaded));
        if (timeoutMillis > 0 && providers.stream().anyMatch(SocketProvider.class::isInstance)) {
            timer = timers.schedule(this::goWithoutLibfabric, timeoutMillis / 2, TimeUnit.MILLISECONDS);
        }
    }

    private void onLoaded() {
        if (current == null) {
            endAttempt();
            tryNext();
        }
    }

    /** Leaves the rest of a short timeout to a plain socket, which need not wait for the load. */
    private void goWithoutLibfabric() {
        while (untried.peek() instanceof FabricProvider provider) {
            untried.remove();
            failures.put(provider, new ConnectException("libfabric was still loading"));
        }
        untried.removeIf(FabricProvider.class::isInstance);
        fallbackReason = Counter.FALLBACKS_TIMED_OUT;
        onLoaded();
    }

    public void cancel() {
        cancelled = true;
        untried.clear();
        endAttempt();
    }

    /** Describes the failed attempts, each with its reason. */
    public String describeFailures() {
        return failures.isEmpty() ? "" : FallbackLog.describe(failures);
    }

    /** Describes the failed attempts and the current one, for the message of a connect timeout. */
    public String describe() {
        String earlier = failures.isEmpty() ? "" : FallbackLog.describe(failures) + ", ";
        if (ticket != null && ticket.isWaiting()) {
            return earlier + current + " [still waiting behind earlier connects; check that the host is up,"
                    + " connect fewer at once, or raise the connect timeout]";
        }
        return earlier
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
        IOException hopeless = Catalog.knownAbsence(provider);
        Target redirected =
                hopeless == null && LocalEntrance.isPossible(provider) ? LocalEntrance.redirect(target) : null;
        dialled = redirected != null ? redirected : firstLink.next(provider);
        peer = redirected != null ? target.remote : dialled.remote;
        if (firstLink.hasMore(provider)) {
            untried.addFirst(provider);
        }
        if (hopeless == null) {
            hopeless = firstLink.whyPointless(provider, dialled);
            isOrdinaryAddress |= hopeless != null;
        }
        if (hopeless == null && redirected == null && LocalEntrance.isNeeded(provider, providers)) {
            hopeless = new ConnectException("no listener of this user's on this host offers it beside socket");
        }
        excused = hopeless != null;
        if (hopeless != null) {
            onFailed(provider, hopeless);
            return;
        }
        String recent = untried.isEmpty() ? null : RecentFailures.find(provider, peer);
        if (recent != null) {
            excused = true;
            isOrdinaryAddress |= recent.equals(RecentFailures.ORDINARY);
            skipped.add(new Attempt(provider, peer));
            onFailed(provider, Counter.FALLBACKS_REMEMBERED, new ConnectException(recent));
            return;
        }
        attempt(
                provider,
                provider instanceof FabricProvider fabric
                        && fabric.usesVerbsDevice()
                        && RecentFailures.hasAnswered(provider, peer));
    }

    /** Starts an attempt. In a storm of them, it waits for its turn. */
    private void attempt(Provider provider, boolean mayTimeOutOnce) {
        if (!(provider instanceof FabricProvider fabric)) {
            engine.pacer().runSocketConnect(() -> attemptSocket(provider, mayTimeOutOnce));
        } else if (EndpointOpening.mayBlock(fabric)) {
            attemptWhenAdmitted(fabric, mayTimeOutOnce);
        } else {
            engine.pacer().run(() -> attemptOnLoop(fabric, mayTimeOutOnce));
        }
    }

    private void attemptSocket(Provider provider, boolean mayTimeOutOnce) {
        if (cancelled) {
            return;
        }
        startTimer(provider, mayTimeOutOnce);
        Runnable cancel = plainSocket.connect(
                handOver -> onConnected(provider, false, handOver), cause -> onFailed(provider, cause));
        // If the connect failed at once, the next provider's attempt has started and must stay cancellable.
        cancelAttempt = current == provider ? cancel : cancelAttempt;
    }

    private void attemptOnLoop(FabricProvider provider, boolean mayTimeOutOnce) {
        if (!cancelled) {
            startTimer(provider, mayTimeOutOnce);
            newAttempt(provider).opening.start();
        }
    }

    private void attemptWhenAdmitted(FabricProvider provider, boolean mayTimeOutOnce) {
        OpeningQueue queue;
        try {
            queue = OpeningQueue.of(engine, timers);
        } catch (IOException e) {
            onFailed(provider, e);
            return;
        }
        startTimer(provider, mayTimeOutOnce);
        ticket = queue.add(peer.getAddress(), newAttempt(provider).opening::start);
    }

    private FabricConnectAttempt newAttempt(FabricProvider provider) {
        FabricConnectAttempt next = new FabricConnectAttempt(
                engine,
                provider,
                dialled,
                firstLink.terms(provider, dialled),
                () -> onRequestSent(provider),
                new Outcome() {
                    @Override
                    public void onConnected(Connection connection) {
                        FallbackConnector.this.onConnected(
                                provider, connection.mover() != null, () -> outcome.onConnected(connection));
                    }

                    @Override
                    public void onFailed(IOException cause) {
                        FallbackConnector.this.onFailed(provider, cause);
                    }
                });
        cancelAttempt = next::cancel;
        return next;
    }

    private void onRequestSent(Provider provider) {
        if (timer != null
                && cutShort == null
                && attemptMillis > DOUBTFUL_MILLIS
                && firstLink.isDoubtful(provider, peer)) {
            timer.cancel(false);
            timer = timers.schedule(() -> cutShort(provider), DOUBTFUL_MILLIS, TimeUnit.MILLISECONDS);
        }
    }

    private void cutShort(Provider provider) {
        cutShort = provider;
        owesFullAttempt = true;
        excused = true;
        onFailed(
                provider, Counter.FALLBACKS_TIMED_OUT, new ConnectException("no answer in " + DOUBTFUL_MILLIS + " ms"));
    }

    private void startTimer(Provider provider, boolean mayTimeOutOnce) {
        if (!untried.isEmpty() || provider == cutShort) {
            timer = timers.schedule(() -> onTimer(provider, mayTimeOutOnce), attemptMillis, TimeUnit.MILLISECONDS);
        }
    }

    /** Times the attempt out, unless it spent part of the time waiting for its turn and so has some left. */
    private void onTimer(Provider provider, boolean mayTimeOutOnce) {
        long leftNanos = ticket == null ? 0 : TimeUnit.MILLISECONDS.toNanos(attemptMillis) - ticket.chargedNanos();
        if (leftNanos > 0) {
            timer = timers.schedule(() -> onTimer(provider, mayTimeOutOnce), leftNanos, TimeUnit.NANOSECONDS);
        } else {
            onTimeout(provider, mayTimeOutOnce);
        }
    }

    private void onTimeout(Provider provider, boolean isExcused) {
        if (isExcused && hasTimeToRetry) {
            hasTimeToRetry = false;
            endAttempt();
            attempt(provider, false);
            return;
        }
        excused = isExcused;
        RecentFailures.onSilence(provider, peer);
        onFailed(provider, Counter.FALLBACKS_TIMED_OUT, new ConnectException("no answer in " + attemptMillis + " ms"));
    }

    private void endAttempt() {
        if (timer != null) {
            timer.cancel(false);
            timer = null;
        }
        if (ticket != null) {
            ticket.cancel();
            ticket = null;
        }
        if (cancelAttempt != null) {
            cancelAttempt.run();
            cancelAttempt = null;
        }
    }

    private void onConnected(Provider used, boolean mayMove, Runnable handOver) {
        cancel();
        if (used instanceof FabricProvider) {
            RecentFailures.onAnswer(used, peer);
        }
        // Failures are remembered only after a success, which shows that the peer is up and lacks those providers.
        // Skipped ones are not renewed, so that they are tried again when their entry expires.
        toRemember.forEach((attempt, cause) -> RecentFailures.remember(attempt.provider, attempt.peer, cause));
        if (cutShort != null && used != cutShort) {
            RecentFailures.onTcp(target.remote, mayMove);
        }
        failures.remove(used);
        if (!failures.isEmpty()) {
            // A stream that may move is logged only if it has to stay. At an ordinary address it is not counted before
            // then either.
            boolean isExpectedToMove = mayMove && failures.keySet().equals(Set.of(Adapters.PROVIDER));
            if (!isExpectedToMove || !isOrdinaryAddress) {
                engine.counters().increment(fallbackReason);
            }
            if (!isExpectedToMove) {
                FallbackLog.report("Connected to", target.remote, used, failures);
            }
        }
        handOver.run();
    }

    private void onFailed(Provider provider, IOException cause) {
        onFailed(provider, Catalog.fallbackFrom(provider), cause);
    }

    private void onFailed(Provider provider, Counter reason, IOException error) {
        IOException cause = peer.equals(target.remote) ? error : FirstLink.atTwin(peer, error, failures.get(provider));
        endAttempt();
        if (untried.isEmpty() && owesFullAttempt && cutShort != null) {
            owesFullAttempt = false;
            untried.add(cutShort);
        }
        if (!untried.isEmpty()) {
            fallbackReason = failures.isEmpty() ? reason : fallbackReason;
            failures.put(provider, cause);
            if (!excused) {
                toRemember.put(new Attempt(provider, peer), error);
            }
            tryNext();
            return;
        }
        // Nothing worked, so the next connect should try the skipped providers too.
        skipped.forEach(attempt -> RecentFailures.forget(attempt.provider, attempt.peer));
        failures.remove(provider);
        String others = failures.isEmpty() ? "" : ", after " + FallbackLog.describe(failures);
        outcome.onFailed(Diagnosis.reworded(cause, cause.getMessage() + " (over " + provider + others + ")"));
    }
}
