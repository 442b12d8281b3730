package dev.nettyrdma.connect;

import dev.nettyrdma.loop.Engine;
import dev.nettyrdma.loop.LoopResource;
import java.io.IOException;
import java.net.InetAddress;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.SequencedSet;
import java.util.Set;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Limits how many of one loop's connects are <em>opening</em>: finding their route and opening their endpoint on helper
 * threads, up to sending their request. The others wait here, where the time is not held against their peer. Otherwise
 * the last connects of a storm would use up their time limit before they had sent anything. Only the loop uses this.
 *
 * <p>Opening can block for 2 s if the host is dead. So each host has a line of its own, the lines take turns, and a
 * slow opening soon stops counting against the loop's limit. It still counts against its host's, which keeps a dead host
 * from taking all the helper threads.
 */
final class OpeningQueue implements LoopResource {
    static final int MAX_PER_LOOP = 16;
    static final int MAX_PER_HOST = 4;

    /** How long an opening counts against {@link #MAX_PER_LOOP}. */
    private static final long SLOW_MILLIS = 100;

    private final ScheduledExecutorService timers;
    private final Map<InetAddress, Line> lines = new HashMap<>();

    /** The lines that have a connect waiting and room for it, in the order of their turns. */
    private final SequencedSet<Line> ready = new LinkedHashSet<>();

    /** The openings that count against the loop's limit. */
    private final Set<Ticket> counted = new HashSet<>();

    /** The connects to one host. */
    private static final class Line {
        final InetAddress host;
        final SequencedSet<Ticket> waiting = new LinkedHashSet<>();
        int opening;

        /** When the first opening began since one last succeeded, or null if none has begun. */
        @Nullable
        Long stalledSinceNanos;

        Line(InetAddress host) {
            this.host = host;
        }
    }

    OpeningQueue(ScheduledExecutorService timers) {
        this.timers = timers;
    }

    /** Returns the queue of the engine's loop, on which the timers must run. */
    static OpeningQueue of(Engine engine, ScheduledExecutorService timers) throws IOException {
        List<OpeningQueue> existing = engine.resources(OpeningQueue.class);
        if (!existing.isEmpty()) {
            return existing.getFirst();
        }
        engine.ensureStarted();
        OpeningQueue queue = new OpeningQueue(timers);
        engine.addResource(queue);
        return queue;
    }

    /** One connect's place in the queue. */
    final class Ticket {
        private final Line line;
        private final Opener opener;
        private final long arrivalNanos = System.nanoTime();

        /** From when the time limit runs. It is null until the connect has been admitted. */
        private @Nullable Long startNanos;

        private @Nullable Future<?> slowTimer;

        private Ticket(Line line, Opener opener) {
            this.line = line;
            this.opener = opener;
        }

        boolean isWaiting() {
            return startNanos == null;
        }

        /**
         * Returns the time that counts against the connect's limit. That is the time since its admission, plus any wait
         * behind openings to its host of which none succeeded, so that connects to a dead host do not time out in turn.
         */
        long chargedNanos() {
            long nowNanos = System.nanoTime();
            return nowNanos - (startNanos != null ? startNanos : startIfAdmittedAt(nowNanos));
        }

        private long startIfAdmittedAt(long nowNanos) {
            Long stalled = line.stalledSinceNanos;
            return stalled == null ? nowNanos : stalled - arrivalNanos > 0 ? stalled : arrivalNanos;
        }

        /** Leaves the queue, if still waiting. An opening keeps its place until {@link #onOpeningEnded}. */
        void cancel() {
            if (line.waiting.remove(this)) {
                update(line);
            }
        }

        private void admit() {
            long nowNanos = System.nanoTime();
            startNanos = startIfAdmittedAt(nowNanos);
            line.stalledSinceNanos = line.stalledSinceNanos == null ? Long.valueOf(nowNanos) : line.stalledSinceNanos;
            line.opening++;
            update(line);
            counted.add(this);
            slowTimer = timers.schedule(this::stopCounting, SLOW_MILLIS, TimeUnit.MILLISECONDS);
            opener.open(this);
        }

        /** Gives the place to the next connect. It must be called once, when no helper thread works for this one. */
        void onOpeningEnded(boolean requestSent) {
            if (slowTimer != null) {
                slowTimer.cancel(false);
            }
            if (requestSent) {
                line.stalledSinceNanos = null;
            }
            line.opening--;
            update(line);
            stopCounting();
        }

        private void stopCounting() {
            counted.remove(this);
            admitWaiting();
        }
    }

    /** Starts a connect's opening, which must end on a later turn of the loop. */
    interface Opener {
        void open(Ticket ticket);
    }

    /** Queues a connect. If there is room, the opener is called before this returns. */
    Ticket add(InetAddress host, Opener opener) {
        Line line = lines.computeIfAbsent(host, Line::new);
        Ticket ticket = new Ticket(line, opener);
        line.waiting.add(ticket);
        update(line);
        admitWaiting();
        return ticket;
    }

    private void admitWaiting() {
        while (counted.size() < MAX_PER_LOOP && !ready.isEmpty()) {
            ready.removeFirst().waiting.removeFirst().admit();
        }
    }

    /** Lists a line as ready or not after a change, and forgets it if it is empty. */
    private void update(Line line) {
        if (!line.waiting.isEmpty() && line.opening < MAX_PER_HOST) {
            ready.add(line);
        } else {
            ready.remove(line);
        }
        if (line.waiting.isEmpty() && line.opening == 0) {
            lines.remove(line.host);
        }
    }

    @Override
    public boolean trim() {
        return lines.isEmpty();
    }

    @Override
    public void dispose() {
        lines.values().forEach(line -> line.waiting.clear());
        ready.clear();
    }
}
