package dev.nettyrdma.path;

import dev.nettyrdma.provider.Adapters;
import dev.nettyrdma.provider.DeviceFilter;
import dev.nettyrdma.provider.Routes;
import io.netty.util.NetUtil;
import java.io.IOException;
import java.math.BigInteger;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Chooses where one client's stream should be while its link works. A stream has a <em>home</em>: the path whose address its
 * application dialled, or else the first on which it is found with no less busy one beside it. It moves there whenever it is elsewhere, and from tcp to any path.
 * Only the connection's loop uses this.
 */
public final class PathChooser {
    /** How often, at most, a stream that is away from home looks whether a path may be tried. Looking dials nothing. */
    private static final long LOOK_NANOS = TimeUnit.SECONDS.toNanos(1);

    /** The same while a new path has its first trial, which takes milliseconds if it works. */
    private static final long LOOK_SOON_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

    private final PathHealth health;
    private final DeviceFilter devices;
    private final BigInteger processors;
    private final @Nullable InetAddress bound;

    private @Nullable AddressOffer offer;
    private @Nullable Ends home;

    // The paths, and the survey that they were worked out from.
    private List<FabricPath> paths = List.of();
    private Adapters.@Nullable Survey survey;

    private long nextLookNanos;

    /** The paths on which the server has turned this stream's dials down. */
    private final Map<FabricPath, Refusal> refusals = new HashMap<>(0);

    private record Refusal(String why, int count, long retryNanos) {}

    /**
     * Starts with no offer.
     *
     * @param bound the local address that the application has chosen, or null
     */
    public PathChooser(
            PathHealth health,
            DeviceFilter devices,
            BigInteger processors,
            @Nullable InetAddress bound,
            long firstLookNanos) {
        this.health = health;
        this.devices = devices;
        this.processors = processors;
        this.bound = bound;
        nextLookNanos = firstLookNanos;
    }

    public void onOffer(AddressOffer latest) {
        survey = latest.equals(offer) ? survey : null;
        offer = latest;
    }

    public boolean hasEntrances() {
        return offer != null && !offer.entrances().isEmpty();
    }

    public boolean hasOffer() {
        return offer != null;
    }

    /** Makes the path whose address the application has dialled the home. */
    public void settleOn(Ends ends) {
        home = ends;
    }

    /** Tells whether a stream on this path, or on tcp if it is null, has no reason to look for another. */
    public boolean isAtHome(@Nullable Ends current) {
        return current != null && current.equals(home);
    }

    /** Returns every path that may be dialled, the best first. */
    public List<FabricPath> ranked() {
        Adapters.Survey latest = Adapters.current();
        if (offer != null && !latest.equals(survey)) {
            survey = latest;
            paths = FabricPath.to(offer, devices.select(latest), PathChooser::sourceFor);
            refusals.keySet().retainAll(paths);
        }
        return health.rank(paths, processors).stream()
                .sorted(Comparator.comparing((FabricPath path) -> !isAtHome(path.ends()))
                        .thenComparing(path -> !path.local().address().equals(bound)))
                .toList();
    }

    private static @Nullable InetAddress sourceFor(InetSocketAddress remote) {
        try {
            return Routes.sourceFor(remote);
        } catch (IOException e) {
            return null;
        }
    }

    /** Returns how long it is until {@link #look} is worth calling. */
    public long nanosUntilLook(long nowNanos) {
        return nextLookNanos - nowNanos;
    }

    /**
     * Returns a better path that has been {@linkplain PathHealth#claim claimed} for a dial, or null.
     *
     * @param current the stream's path, or null for tcp
     */
    public @Nullable FabricPath look(@Nullable Ends current, long nowNanos) {
        List<FabricPath> wanted = new ArrayList<>(ranked());
        if (current != null && home == null) {
            wanted.retainAll(lessBusyThan(current));
            home = wanted.isEmpty() ? current : null;
        } else if (current != null) {
            wanted.removeIf(path -> !isAtHome(path.ends()));
        }
        wanted.removeIf(path -> refusals.containsKey(path) && nowNanos - refusals.get(path).retryNanos < 0);
        FabricPath claimed = health.claim(wanted, nowNanos);
        boolean soon = claimed != null || health.isAnyNew(wanted, nowNanos);
        long most = current == null ? 2 * LOOK_NANOS : 16 * LOOK_NANOS;
        nextLookNanos = nowNanos
                + (soon ? LOOK_SOON_NANOS : Math.clamp(health.nanosUntilOpen(wanted, nowNanos), LOOK_NANOS, most));
        return claimed;
    }

    /** Returns the paths that would be no busier than the present one even with this stream, and are as good otherwise. */
    private List<FabricPath> lessBusyThan(Ends current) {
        return paths.stream()
                .filter(path ->
                        path.ends().equals(current) && !path.local().address().equals(bound))
                .flatMap(own -> paths.stream()
                        .filter(other -> !other.isRouted() || own.isRouted())
                        .filter(other -> other.local().isLocalTo(processors)
                                || !own.local().isLocalTo(processors))
                        .filter(other -> health.load(other) < health.load(own) - 1))
                .toList();
    }

    /** Notes that the stream has moved to a path, or to tcp if that is null. */
    public void onMoved(@Nullable Ends current, long nowNanos) {
        nextLookNanos = nowNanos + LOOK_SOON_NANOS;
        if (current != null) {
            refusals.keySet().removeIf(path -> path.ends().equals(current));
            home = home == null && lessBusyThan(current).isEmpty() ? current : home;
        }
    }

    /** Backs off after a dial that the server has turned down. That says nothing of the path, which other streams may use. */
    public void onRefused(FabricPath path, String why, long nowNanos) {
        int count = refusals.containsKey(path) ? refusals.get(path).count + 1 : 1;
        refusals.put(path, new Refusal(why, count, nowNanos + PathHealth.backOff(count)));
    }

    /** Tells whether every path has been tried, so that the stream will stay on tcp for a while. */
    public boolean isStuck() {
        return paths.stream().allMatch(path -> refusals.containsKey(path) || health.isSuspect(path.ends()));
    }

    /** Says why a stream is on tcp, as far as the paths' health shows. */
    public String whyNoPath() {
        if (offer == null || offer.entrances().isEmpty()) {
            return "the server has offered no RDMA address";
        }
        if (paths.isEmpty()) {
            String offered = offer.entrances().stream()
                    .map(entrance -> NetUtil.toAddressString(entrance.getAddress()))
                    .collect(Collectors.joining(", "));
            return "no adapter that is up and may be used has a subnet or a route to " + offered;
        }
        String failures = paths.stream()
                .filter(path -> refusals.containsKey(path) || health.isSuspect(path.ends()))
                .map(path -> path + ": "
                        + (refusals.containsKey(path) ? refusals.get(path).why : health.lastFailure(path.ends())))
                .collect(Collectors.joining("; "));
        return failures.isEmpty() ? "it is about to move" : failures;
    }
}
