package dev.nettyrdma.loop;

import dev.nettyrdma.stream.CloseReason;
import dev.nettyrdma.stream.StreamCounters;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * The statistics of one event loop. Only that loop adds to them, so an addition costs a plain store and no atomic
 * instruction. Any thread may read them.
 */
@SuppressWarnings("EnumOrdinal")
public final class Counters implements StreamCounters {
    private static final VarHandle VALUE = MethodHandles.arrayElementVarHandle(long[].class);

    private final long[] values = new long[Counter.values().length];

    /** The open connections by provider name, so that a new provider needs no counter of its own. */
    private final Map<String, Long> connections = new ConcurrentHashMap<>();

    private final Map<String, Long> connectionsByDevice = new ConcurrentHashMap<>();

    public void add(Counter counter, long amount) {
        values[counter.ordinal()] += amount;
    }

    public void increment(Counter counter) {
        add(counter, 1);
    }

    public long get(Counter counter) {
        return (long) VALUE.getOpaque(values, counter.ordinal());
    }

    /** Counts a connection over this provider as opened, with 1, or as closed, with -1. */
    public void addConnections(String provider, long change) {
        connections.merge(provider, change, Long::sum);
    }

    /** Does the same as {@link #addConnections} for an RDMA device. */
    public void addConnectionsOn(String device, long change) {
        connectionsByDevice.merge(device, change, Long::sum);
    }

    public long connectionsOn(String device) {
        return connectionsByDevice.getOrDefault(device, 0L);
    }

    /** Returns how many connections are open over this provider. */
    public long connections(String provider) {
        return connections.getOrDefault(provider, 0L);
    }

    @Override
    public void onFrameSent(int copiedBytes, int inPlaceBytes) {
        increment(Counter.SENDS);
        add(Counter.BYTES_SENT_COPIED, copiedBytes);
        add(Counter.BYTES_SENT_IN_PLACE, inPlaceBytes);
    }

    @Override
    public void onFrameReceived() {
        increment(Counter.RECEIVES);
    }

    @Override
    public void onBytesReceived(int length, boolean inPlace) {
        add(inPlace ? Counter.BYTES_RECEIVED_IN_PLACE : Counter.BYTES_RECEIVED_COPIED, length);
    }

    @Override
    public void onCreditStall() {
        increment(Counter.CREDIT_STALLS);
    }

    @Override
    public void onClosed(CloseReason reason) {
        increment(
                switch (reason) {
                    case CLEAN -> Counter.CLOSES_CLEAN;
                    case ABORTED -> Counter.CLOSES_ABORTED;
                    case RESET -> Counter.CLOSES_RESET;
                    case TIMED_OUT -> Counter.CLOSES_TIMED_OUT;
                    case PROTOCOL_ERROR -> Counter.CLOSES_PROTOCOL_ERROR;
                });
    }
}
