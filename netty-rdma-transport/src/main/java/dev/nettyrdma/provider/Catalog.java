package dev.nettyrdma.provider;

import static java.util.Objects.requireNonNull;

import dev.nettyrdma.fabric.FabricException;
import dev.nettyrdma.fabric.Info;
import dev.nettyrdma.fabric.Library;
import dev.nettyrdma.loop.Counter;
import dev.nettyrdma.loop.HelperThreads;
import java.io.IOException;
import java.net.SocketException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Finds out which providers this machine has, and caches the answers. A lookup blocks, so event loops call
 * {@link #prepare}, which does it on a helper thread. A provider that was found is cached for good, and a missing one
 * for ten seconds, since a device may appear later. Any thread may call these methods.
 */
public final class Catalog {
    private static final long ABSENCE_CACHE_NANOS = TimeUnit.SECONDS.toNanos(10);
    private static final Map<FabricProvider, Entry> ENTRIES = new ConcurrentHashMap<>();

    /** The result of one lookup: the provider's template, or else the reason why it is absent. */
    private record Entry(@Nullable Info template, String absence, long foundNanos) {
        static Entry absent(@Nullable String reason) {
            return new Entry(null, String.valueOf(reason), System.nanoTime());
        }

        boolean isCurrent() {
            return template != null || System.nanoTime() - foundNanos < ABSENCE_CACHE_NANOS;
        }
    }

    private Catalog() {}

    private static boolean hasCurrentAnswer(FabricProvider provider) {
        Entry entry = ENTRIES.get(provider);
        return entry != null && entry.isCurrent();
    }

    /** Tells, without blocking, whether the provider was there when last looked for. Kernel sockets always are. */
    public static boolean has(Provider provider) {
        if (!(provider instanceof FabricProvider fabric)) {
            return true;
        }
        Entry entry = ENTRIES.get(fabric);
        return entry != null && entry.template != null;
    }

    /** Returns, without blocking, why the provider was not there when last looked for. Otherwise it returns null. */
    public static @Nullable IOException knownAbsence(Provider provider) {
        Entry entry = provider instanceof FabricProvider fabric ? ENTRIES.get(fabric) : null;
        return entry == null || entry.template != null ? null : new SocketException(entry.absence);
    }

    /**
     * Returns the counter for a fallback from this provider: "absent" if this machine lacks it, otherwise "refused".
     */
    public static Counter fallbackFrom(Provider provider) {
        return has(provider) ? Counter.FALLBACKS_REFUSED : Counter.FALLBACKS_ABSENT;
    }

    /** Looks up these providers and those that they connect over. The result is done at once if all are known. */
    public static CompletableFuture<Void> prepare(List<Provider> listed) {
        List<FabricProvider> unknown = new ArrayList<>(0);
        for (Provider provider : listed) {
            if (provider instanceof FabricProvider fabric
                    && !(hasCurrentAnswer(fabric) && hasCurrentAnswer(fabric.connectsOver()))) {
                unknown.addAll(List.of(fabric, fabric.connectsOver()));
            }
        }
        return unknown.isEmpty()
                ? CompletableFuture.completedFuture(null)
                : CompletableFuture.runAsync(() -> unknown.forEach(Catalog::whyAbsent), HelperThreads.EXECUTOR);
    }

    /** Returns why a provider cannot be used here, or null if it can. This blocks unless the answer is cached. */
    public static @Nullable String whyAbsent(FabricProvider provider) {
        if (!hasCurrentAnswer(provider)) {
            refresh(provider);
        }
        Entry entry = requireNonNull(ENTRIES.get(provider));
        return entry.template == null ? entry.absence : null;
    }

    /** Fails with the reason unless the provider is there. This does not block once {@link #prepare} is done. */
    public static void require(FabricProvider provider) throws IOException {
        template(provider).close();
    }

    /**
     * Returns a description of the provider that is tied to no address, for the caller to adjust and close. It comes
     * from the last lookup, however old, so this does not block once {@link #prepare} is done.
     *
     * @throws IOException with the reason and the remedy, if the provider is not there
     */
    public static Info template(FabricProvider provider) throws IOException {
        if (!ENTRIES.containsKey(provider)) {
            refresh(provider);
        }
        Entry entry = requireNonNull(ENTRIES.get(provider));
        if (entry.template == null) {
            throw new SocketException(entry.absence);
        }
        return entry.template.copy();
    }

    private static synchronized void refresh(FabricProvider provider) {
        if (!hasCurrentAnswer(provider)) {
            ENTRIES.put(provider, lookUp(provider));
        }
    }

    private static Entry lookUp(FabricProvider provider) {
        // A machine with no device is spared the third of a second that loading libfabric takes.
        if (provider.usesVerbsDevice() && !Library.hasBeenTried() && Device.isNonePresent()) {
            return Entry.absent(DeviceDiagnosis.NO_DEVICE);
        }
        LinkageError failure = Library.failure();
        if (failure != null) {
            return Entry.absent(failure.getMessage());
        }
        // verbs uses freed memory after a failed accept until 1.14, and a close loses room in its queue until 1.14.1.
        if (provider.usesVerbsDevice() && !Library.isAtLeast(1, 17)) {
            return Entry.absent("libfabric " + Library.version() + " is too old for " + provider
                    + ", which is tested only from 1.17 on and has known faults before; install 1.17 or later");
        }
        try {
            return new Entry(provider.discover(), "", 0);
        } catch (FabricException e) {
            return Entry.absent(e.getMessage() + "; " + OpenFiles.withDescriptorHint(Diagnosis.ofAbsence(provider)));
        } catch (IOException e) {
            return Entry.absent(e.getMessage());
        }
    }
}
