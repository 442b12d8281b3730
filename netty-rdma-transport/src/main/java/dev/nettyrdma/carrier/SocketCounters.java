package dev.nettyrdma.carrier;

import dev.nettyrdma.loop.Counter;
import dev.nettyrdma.loop.Counters;
import io.netty.channel.socket.SocketChannelConfig;

/**
 * Updates the transport's counters for a plain socket, as a libfabric stream does for itself: bytes, connections and
 * how each closed. All bytes count as copied, because the kernel copies them. It runs on the socket's loop.
 */
final class SocketCounters {
    private final SocketChannelConfig config;

    /** The counters of the socket's loop or, while it is between loops, a stand-in that belongs to no loop. */
    private Counters counters;

    private boolean betweenLoops;
    private boolean broken;
    private boolean open;
    private long bytesSent;
    private long bytesReceived;

    SocketCounters(SocketChannelConfig config, Counters counters) {
        this.config = config;
        this.counters = counters;
    }

    void onConnected() {
        open = true;
        counters.addConnections(SocketCarrier.PROVIDER.name(), 1);
    }

    void onSent(long bytes) {
        bytesSent += bytes;
        counters.add(Counter.BYTES_SENT_COPIED, bytes);
    }

    void onReceived(int bytes) {
        bytesReceived += bytes;
        counters.add(Counter.BYTES_RECEIVED_COPIED, bytes);
    }

    long bytesSent() {
        return bytesSent;
    }

    long bytesReceived() {
        return bytesReceived;
    }

    void onBroken() {
        broken = true;
    }

    void onClosed() {
        if (open) {
            open = false;
            boolean aborted = config.getSoLinger() == 0;
            counters.increment(broken ? Counter.CLOSES_RESET : aborted ? Counter.CLOSES_ABORTED : Counter.CLOSES_CLEAN);
            counters.addConnections(SocketCarrier.PROVIDER.name(), -1);
        }
    }

    /** Returns a number that changes with each turn of the loop. */
    long turn() {
        return counters.get(Counter.POLLS);
    }

    boolean isOnLoop() {
        return !betweenLoops;
    }

    /** Stops counting in the loop's counters, which no other thread may add to. */
    void leaveLoop() {
        if (!betweenLoops) {
            betweenLoops = true;
            moveTo(new Counters());
        }
    }

    void joinLoop(Counters next) {
        if (betweenLoops) {
            betweenLoops = false;
            next.add(Counter.BYTES_SENT_COPIED, counters.get(Counter.BYTES_SENT_COPIED));
            next.add(Counter.BYTES_RECEIVED_COPIED, counters.get(Counter.BYTES_RECEIVED_COPIED));
            moveTo(next);
        }
    }

    private void moveTo(Counters next) {
        if (open) {
            counters.addConnections(SocketCarrier.PROVIDER.name(), -1);
            next.addConnections(SocketCarrier.PROVIDER.name(), 1);
        }
        counters = next;
    }
}
