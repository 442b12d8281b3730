package dev.nettyrdma.connect;

import dev.nettyrdma.loop.Engine;
import dev.nettyrdma.loop.LoopResource;
import dev.nettyrdma.path.Ends;
import dev.nettyrdma.path.PathHealth;
import dev.nettyrdma.path.SilenceWatch;
import dev.nettyrdma.provider.Processors;
import java.math.BigInteger;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** What the movable client connections of one loop share: the loop's processors, and a pulse for each path. */
final class LoopPaths implements LoopResource {
    final BigInteger processors = Processors.ofThisThread();
    private final Map<Ends, Shared> pulses = new HashMap<>();
    private int users;

    private static final class Shared {
        final SilenceWatch.Pulse pulse = new SilenceWatch.Pulse(System.nanoTime());
        int users;
    }

    /** Returns the one of an engine that is in use, which stays until {@link #release}. */
    static LoopPaths retain(Engine engine) {
        List<LoopPaths> existing = engine.resources(LoopPaths.class);
        LoopPaths paths = existing.isEmpty() ? new LoopPaths() : existing.getFirst();
        if (existing.isEmpty()) {
            engine.addResource(paths);
        }
        paths.users++;
        return paths;
    }

    void release() {
        users--;
    }

    /** Counts a stream that has come onto a path across the fabric, and returns the path's pulse. */
    SilenceWatch.Pulse enter(String device, Ends ends) {
        PathHealth.OF_PROCESS.addLinks(device, ends.remote(), 1);
        Shared shared = pulses.computeIfAbsent(ends, first -> new Shared());
        shared.users++;
        return shared.pulse;
    }

    void leave(String device, Ends ends) {
        PathHealth.OF_PROCESS.addLinks(device, ends.remote(), -1);
        pulses.computeIfPresent(ends, (same, shared) -> --shared.users == 0 ? null : shared);
    }

    @Override
    public boolean trim() {
        return users == 0;
    }

    @Override
    public void dispose() {}
}
