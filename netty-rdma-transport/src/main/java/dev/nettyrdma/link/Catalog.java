package dev.nettyrdma.link;

import dev.nettyrdma.fabric.FabricException;
import dev.nettyrdma.fabric.Info;
import dev.nettyrdma.fabric.Library;
import dev.nettyrdma.stream.Counter;
import dev.nettyrdma.stream.Geometry;
import java.io.IOException;
import java.net.SocketException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Which providers this machine has. Finding out blocks, so the answers are kept: a yes for good, a no for a while. */
public final class Catalog {
    private static final long ABSENCE_NANOS = TimeUnit.SECONDS.toNanos(10);
    private static final Map<Provider, Entry> ENTRIES = new ConcurrentHashMap<>();

    private record Entry(@Nullable Info template, String absence, long foundNanos) {
        boolean isCurrent() {
            return template != null || System.nanoTime() - foundNanos < ABSENCE_NANOS;
        }
    }

    private Catalog() {}

    /** Tells whether the answer for a provider is at hand. */
    private static boolean knows(Provider provider) {
        Entry entry = ENTRIES.get(provider);
        return provider == Provider.SOCKET || (entry != null && entry.isCurrent());
    }

    /** Tells whether the last answer was a yes. */
    static boolean has(Provider provider) {
        Entry entry = ENTRIES.get(provider);
        return provider == Provider.SOCKET || (entry != null && entry.template != null);
    }

    /** Returns the counter for going without a provider that has just failed. */
    static Counter fallbackFrom(Provider provider) {
        return has(provider) ? Counter.FALLBACKS_REFUSED : Counter.FALLBACKS_ABSENT;
    }

    /** Looks the providers up on another thread, unless that is done. */
    public static CompletableFuture<Void> prepare(List<Provider> listed) {
        List<Provider> providers = listed.stream()
                .flatMap(provider -> Stream.of(provider, provider.connectsOver()))
                .toList();
        return providers.stream().allMatch(Catalog::knows)
                ? CompletableFuture.completedFuture(null)
                : CompletableFuture.runAsync(
                        () -> providers.stream()
                                .filter(provider -> !knows(provider))
                                .forEach(Catalog::whyAbsent),
                        Helpers.EXECUTOR);
    }

    /** Returns why a provider cannot be used here, or null if it can. This blocks unless the answer is at hand. */
    public static synchronized @Nullable String whyAbsent(Provider provider) {
        Entry entry = ENTRIES.get(provider);
        if (entry == null || !entry.isCurrent()) {
            entry = lookUp(provider);
            ENTRIES.put(provider, entry);
        }
        return entry.template == null ? entry.absence : null;
    }

    /** Returns a description of the provider with no address, from the last answer. It blocks if there is none. */
    static Info template(Provider provider) throws IOException {
        Entry entry = ENTRIES.get(provider);
        if (entry == null) {
            whyAbsent(provider);
            return template(provider);
        }
        if (entry.template == null) {
            throw new SocketException(entry.absence);
        }
        return entry.template.copy();
    }

    static Info hints(Provider provider) {
        Info hints = Info.hints(provider.fabricName());
        return provider.isConnectionless() ? hints.reliableDatagrams() : hints.connected(Geometry.DEFAULT.queueDepth());
    }

    private static Entry lookUp(Provider provider) {
        LinkageError failure = Library.failure();
        if (failure != null) {
            return new Entry(null, String.valueOf(failure.getMessage()), System.nanoTime());
        }
        try (Info hints = hints(provider)) {
            Info template = provider.isConnectionless()
                    ? hints.resolve()
                    : hints.resolveWildcard().source(null);
            if (provider == Provider.SHM) {
                try {
                    SharedMemory.prepare(template);
                } catch (IOException e) {
                    template.close();
                    throw e;
                }
            }
            return new Entry(template, "", 0);
        } catch (FabricException e) {
            return new Entry(
                    null,
                    e.getMessage() + "; " + OpenFiles.suspectBefore(Diagnosis.ofAbsence(provider)),
                    System.nanoTime());
        } catch (IOException e) {
            return new Entry(null, String.valueOf(e.getMessage()), System.nanoTime());
        }
    }
}
