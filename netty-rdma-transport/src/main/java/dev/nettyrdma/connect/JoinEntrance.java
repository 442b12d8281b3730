package dev.nettyrdma.connect;

import dev.nettyrdma.loop.Engine;
import dev.nettyrdma.loop.LoopResource;
import dev.nettyrdma.path.AddressOffer;
import dev.nettyrdma.provider.Adapter;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.net.InetSocketAddress;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Where the clients of one loop's accepted streams join on the fabric: a verbs listener on a port of its own, which takes nothing
 * but joins. It belongs to the loop and not to a server channel, since children outlive that. It closes soon after the last.
 */
final class JoinEntrance implements LoopResource, Listener.Owner {
    private static final System.Logger LOGGER = System.getLogger(JoinEntrance.class.getName());
    private static final int BACKLOG = 4096;
    private static final int IDLE_TRIMS_BEFORE_CLOSE = 2;
    private static final int TRIMS_BETWEEN_BINDS = 10;

    private final Engine engine;
    private final MoveTerms.OfServer terms;

    private @Nullable Listener listener;
    private List<InetSocketAddress> addresses = List.of();
    private int users;
    private int idleTrims;
    private int trimsUntilBind;
    private boolean warned;
    private long rescueNanos = System.nanoTime() - Long.MAX_VALUE / 2;

    private JoinEntrance(Engine engine, MoveTerms.OfServer terms) {
        this.engine = engine;
        this.terms = terms;
    }

    /** Returns the entrance of an engine that is in use, which stays open until {@link #release}. */
    static JoinEntrance retain(Engine engine, MoveTerms.OfServer terms) {
        JoinEntrance entrance = engine.resources(JoinEntrance.class).stream()
                .filter(existing -> existing.terms.settings().equals(terms.settings()))
                .findFirst()
                .orElse(null);
        if (entrance == null) {
            entrance = new JoinEntrance(engine, terms);
            engine.addResource(entrance);
            entrance.update();
        }
        entrance.users++;
        return entrance;
    }

    void release() {
        users--;
    }

    /** Returns the addresses to offer. The list stays the same object until they change. */
    List<InetSocketAddress> addresses() {
        return addresses;
    }

    /** Notes that a stream of this loop has come back after its link failed. */
    void onRescue(long nowNanos) {
        rescueNanos = nowNanos;
    }

    long nanosSinceRescue(long nowNanos) {
        return nowNanos - rescueNanos;
    }

    private void update() {
        List<Adapter> adapters = terms.settings().adapters();
        if (listener == null && !adapters.isEmpty() && trimsUntilBind-- <= 0) {
            bind();
        }
        int port = listener == null ? 0 : listener.address().getPort();
        List<InetSocketAddress> latest = adapters.stream()
                .filter(adapter -> port != 0)
                .limit(AddressOffer.MAX_ENTRANCES)
                .map(adapter -> new InetSocketAddress(adapter.address(), port))
                .toList();
        addresses = latest.equals(addresses) ? addresses : latest;
    }

    private void bind() {
        try {
            listener = new Listener(engine, BindRequest.forJoins(terms, BACKLOG), Listener.PlainSocket.NONE, this);
        } catch (IOException e) {
            Level level = warned ? Level.DEBUG : Level.WARNING;
            LOGGER.log(level, "Connections cannot move to the fabric for now: " + e.getMessage());
            warned = true;
            trimsUntilBind = TRIMS_BETWEEN_BINDS;
        }
    }

    @Override
    public boolean trim() {
        idleTrims = users == 0 ? idleTrims + 1 : 0;
        if (idleTrims >= IDLE_TRIMS_BEFORE_CLOSE) {
            dispose();
            return true;
        }
        update();
        return false;
    }

    @Override
    public void dispose() {
        if (listener != null) {
            listener.close(() -> {});
        }
    }

    @Override
    public void onFailure(IOException cause) {
        listener = null;
    }

    @Override
    public void onRequests() {}

    @Override
    public void onClosing() {}
}
