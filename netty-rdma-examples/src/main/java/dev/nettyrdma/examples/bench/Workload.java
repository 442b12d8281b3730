package dev.nettyrdma.examples.bench;

import dev.nettyrdma.memory.ByteSize;
import java.util.ArrayList;
import java.util.List;

/**
 * A pattern of traffic to measure.
 *
 * @param size the size of a message in bytes
 * @param connections the number of connections or, for gRPC, of concurrent calls
 * @param multiLoop whether each side uses four event loops, rather than one
 * @param nettyAllocator whether messages come from Netty's default allocator, rather than the channel's own
 */
record Workload(String name, Kind kind, int size, int connections, boolean multiLoop, boolean nettyAllocator) {
    enum Kind {
        /** One message at a time on each connection. */
        PINGPONG,
        /** 32 messages in flight on a connection, each flushed by itself. */
        PIPELINED,
        /** Messages in one direction, each flushed by itself, for as long as the channel is writable. */
        STREAM,
        /** A stream of composite buffers: 16 KiB pieces, each behind a 9-byte header, as HTTP/2 frames are. */
        COMPOSITE,
        /** A stream of {@code DefaultFileRegion}s from the page cache. */
        FILE,
        /** The same, with each inside a {@link WrappedRegion}. */
        WRAPPED_FILE,
        /** One request each millisecond. */
        PACED,
        /** One request at a time, from a thread outside the event loop that waits for each reply. */
        BLOCKING,
        /** Opening connections, each of which echoes a byte. A message here is a connection. */
        CONNECT,
        /** Ping-pong in the first two seconds of two new JVMs. */
        COLD_PINGPONG,
        /** A stream in the first two seconds of two new JVMs. */
        COLD_STREAM,
        /** Unary gRPC calls, all on one connection. */
        GRPC,
        /** One one-sided read at a time. */
        REMOTE_READ,
        /** One one-sided write at a time. */
        REMOTE_WRITE,
        /** Connections that stay idle after one burst each, while one more plays ping-pong among them. */
        IDLE
    }

    /** These are apart so that a {@link ColdWorker} can find its own without building the rest. */
    static final List<Workload> COLD = List.of(
            new Workload("cold-64", Kind.COLD_PINGPONG, 64, 1, false, false),
            new Workload("cold-stream-64", Kind.COLD_STREAM, 64, 1, false, false));

    static List<Workload> all() {
        List<Workload> all = new ArrayList<>();
        for (String size : List.of("8", "64", "4k", "64k", "1m")) {
            all.add(new Workload("pingpong-" + size, Kind.PINGPONG, bytes(size), 1, false, false));
        }
        for (String size : List.of("8", "64", "4k", "64k", "1m")) {
            all.add(new Workload("stream-" + size, Kind.STREAM, bytes(size), 1, false, false));
            if (bytes(size) > 64) {
                all.add(new Workload("stream-" + size + "-netty", Kind.STREAM, bytes(size), 1, false, true));
            }
        }
        all.add(new Workload("composite-1m", Kind.COMPOSITE, bytes("1m"), 1, false, false));
        all.add(new Workload("file-8m", Kind.FILE, bytes("8m"), 1, false, false));
        all.add(new Workload("file-8m-wrapped", Kind.WRAPPED_FILE, bytes("8m"), 1, false, false));
        all.add(new Workload("paced-64", Kind.PACED, 64, 1, false, false));
        all.add(new Workload("blocking-64", Kind.BLOCKING, 64, 1, false, false));
        all.add(new Workload("pipelined-64", Kind.PIPELINED, 64, 1, false, false));
        all.add(new Workload("connections-256", Kind.PINGPONG, 64, 256, false, false));
        all.add(new Workload("loops-8", Kind.PINGPONG, 64, 4, true, false));
        for (String size : List.of("4k", "1m")) {
            all.add(new Workload("rma-read-" + size, Kind.REMOTE_READ, bytes(size), 1, false, false));
            all.add(new Workload("rma-write-" + size, Kind.REMOTE_WRITE, bytes(size), 1, false, false));
        }
        all.add(new Workload("grpc-1", Kind.GRPC, 64, 1, false, false));
        all.add(new Workload("grpc-64", Kind.GRPC, 64, 64, false, false));
        all.addAll(COLD);
        all.add(new Workload("connect-1000", Kind.CONNECT, 0, 1000, false, false));
        all.add(new Workload("connect-10000", Kind.CONNECT, 0, 10_000, false, false));
        all.add(new Workload("idle-1000", Kind.IDLE, 64, 1000, false, false));
        all.add(new Workload("idle-10000", Kind.IDLE, 64, 10_000, false, false));
        return all;
    }

    static Workload named(String name) {
        return all().stream()
                .filter(workload -> workload.name.equalsIgnoreCase(name.strip()))
                .findFirst()
                .orElseThrow(() -> new IllegalArgumentException("'" + name + "' is not one of "
                        + all().stream().map(Workload::name).toList()));
    }

    private static int bytes(String size) {
        return (int) ByteSize.parse("size", size);
    }

    /** Tells whether the main figure is a time, rather than a rate. */
    boolean measuresLatency() {
        return switch (kind) {
            case IDLE, REMOTE_READ, REMOTE_WRITE, PACED, BLOCKING, CONNECT -> true;
            case PINGPONG, GRPC -> connections == 1;
            default -> false;
        };
    }

    /** Tells whether the server discards the messages, rather than answering them. */
    boolean isOneWay() {
        return switch (kind) {
            case STREAM, COMPOSITE, FILE, WRAPPED_FILE, COLD_STREAM -> true;
            default -> false;
        };
    }

    boolean isCold() {
        return kind == Kind.COLD_PINGPONG || kind == Kind.COLD_STREAM;
    }

    /** Tells whether a round can take many seconds, so that this runs only when it is named. */
    boolean isSlow() {
        return kind == Kind.IDLE || kind == Kind.CONNECT;
    }

    boolean isOneSided() {
        return kind == Kind.REMOTE_READ || kind == Kind.REMOTE_WRITE;
    }

    /** Tells whether {@code native/floor.c} can run this. It has one connection and no allocator to vary. */
    boolean isSupportedByFloor() {
        return connections == 1 && !nettyAllocator && (kind == Kind.PINGPONG || kind == Kind.STREAM);
    }
}
