package dev.nettyrdma.connect;

import dev.nettyrdma.provider.Provider;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Remembers for ten seconds which peers could not be reached over which provider, so that a run of connects to one peer
 * waits for that provider only once. It also remembers which hosts have answered, because a timeout from one of those is
 * more likely a lost packet. All loops of the process share it.
 */
final class RecentFailures {
    private static final long RETENTION_NANOS = TimeUnit.SECONDS.toNanos(10);
    private static final long ORDINARY_NANOS = TimeUnit.MINUTES.toNanos(10);
    static final String ORDINARY = "this is not the address of one of the server's adapters";
    private static final int MAX_PEERS = 4096;

    private record Target(Provider provider, InetSocketAddress peer) {}

    private record Failure(long expiryNanos, String reason) {}

    private static final LinkedHashMap<Target, Failure> FAILED = new LinkedHashMap<>();

    private record Host(Provider provider, InetAddress address) {}

    /** The hosts that have answered and not timed out since, the latest last. */
    private static final LinkedHashSet<Host> ANSWERED = new LinkedHashSet<>();

    /** The servers whose streams have turned out not to move, the latest last. */
    private static final LinkedHashSet<InetSocketAddress> FIXED = new LinkedHashSet<>();

    private RecentFailures() {}

    /** Records whether a stream that started on tcp could move. If not, verbs deserves its full time there. */
    static synchronized void onTcp(InetSocketAddress peer, boolean mayMove) {
        if (mayMove) {
            FIXED.remove(peer);
        } else if (FIXED.add(peer) && FIXED.size() > MAX_PEERS) {
            FIXED.removeFirst();
        }
    }

    static synchronized boolean cannotMove(InetSocketAddress peer) {
        return FIXED.contains(peer);
    }

    /** Records a connect that has succeeded. */
    static synchronized void onAnswer(Provider provider, InetSocketAddress peer) {
        ANSWERED.addLast(new Host(provider, peer.getAddress()));
        if (ANSWERED.size() > MAX_PEERS) {
            ANSWERED.removeFirst();
        }
    }

    /** Tells whether the peer's host has answered over this provider, on any port, and has not timed out since. */
    static synchronized boolean hasAnswered(Provider provider, InetSocketAddress peer) {
        return ANSWERED.contains(new Host(provider, peer.getAddress()));
    }

    /** Records that a connect has given up on a provider for lack of an answer. */
    static synchronized void onSilence(Provider provider, InetSocketAddress peer) {
        ANSWERED.remove(new Host(provider, peer.getAddress()));
    }

    static void remember(Provider provider, InetSocketAddress peer, IOException cause) {
        remember(provider, peer, "it failed a moment ago: " + cause.getMessage(), RETENTION_NANOS);
    }

    /** Records a server's own word that this address is none of its adapters', which holds for much longer. */
    static void rememberOrdinary(Provider provider, InetSocketAddress peer) {
        remember(provider, peer, ORDINARY, ORDINARY_NANOS);
    }

    private static synchronized void remember(Provider provider, InetSocketAddress peer, String reason, long nanos) {
        FAILED.putLast(new Target(provider, peer), new Failure(System.nanoTime() + nanos, reason));
        if (FAILED.size() > MAX_PEERS) {
            FAILED.pollFirstEntry();
        }
    }

    /** Returns why a recent connect failed, or null if none has. */
    static synchronized @Nullable String find(Provider provider, InetSocketAddress peer) {
        Failure failure = FAILED.get(new Target(provider, peer));
        return failure != null && System.nanoTime() - failure.expiryNanos < 0 ? failure.reason : null;
    }

    static synchronized void forget(Provider provider, InetSocketAddress peer) {
        FAILED.remove(new Target(provider, peer));
    }
}
