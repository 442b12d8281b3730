package dev.nettyrdma.examples.rpc;

import io.grpc.MethodDescriptor;
import io.grpc.MethodDescriptor.MethodType;
import io.grpc.ServerServiceDefinition;
import io.grpc.Status;
import io.grpc.stub.ServerCalls;
import io.grpc.stub.StreamObserver;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;

/** A key-value store with one call of each kind. Its messages are hand-coded, so that the example needs no protoc. */
public final class Store {
    /** Stores an entry, and answers with its key. */
    public static final MethodDescriptor<Entry, Entry> PUT = method("Put", MethodType.UNARY);

    /** Answers with the entry that has the given key, or fails with {@code NOT_FOUND}. */
    public static final MethodDescriptor<Entry, Entry> GET = method("Get", MethodType.UNARY);

    /** Answers with the entries whose keys start with the one given. */
    public static final MethodDescriptor<Entry, Entry> SCAN = method("Scan", MethodType.SERVER_STREAMING);

    /** Stores many entries, and answers with their number as the key. */
    public static final MethodDescriptor<Entry, Entry> LOAD = method("Load", MethodType.CLIENT_STREAMING);

    /** Answers each key in a stream with its entry, or with the request itself if there is none. */
    public static final MethodDescriptor<Entry, Entry> GET_EACH = method("GetEach", MethodType.BIDI_STREAMING);

    private static final String NAME = "example.Store";

    private final ConcurrentSkipListMap<String, Entry> entries = new ConcurrentSkipListMap<>();

    private static MethodDescriptor<Entry, Entry> method(String name, MethodType type) {
        return MethodDescriptor.newBuilder(Entry.MARSHALLER, Entry.MARSHALLER)
                .setFullMethodName(MethodDescriptor.generateFullMethodName(NAME, name))
                .setType(type)
                .build();
    }

    public ServerServiceDefinition service() {
        return ServerServiceDefinition.builder(NAME)
                .addMethod(PUT, ServerCalls.asyncUnaryCall(this::put))
                .addMethod(GET, ServerCalls.asyncUnaryCall(this::get))
                .addMethod(SCAN, ServerCalls.asyncServerStreamingCall(this::scan))
                .addMethod(LOAD, ServerCalls.asyncClientStreamingCall(this::load))
                .addMethod(GET_EACH, ServerCalls.asyncBidiStreamingCall(this::getEach))
                .build();
    }

    private void put(Entry entry, StreamObserver<Entry> answer) {
        entries.put(entry.key(), entry);
        answer.onNext(Entry.of(entry.key(), ""));
        answer.onCompleted();
    }

    private void get(Entry request, StreamObserver<Entry> answer) {
        Entry entry = entries.get(request.key());
        if (entry == null) {
            answer.onError(Status.NOT_FOUND.asException());
        } else {
            answer.onNext(entry);
            answer.onCompleted();
        }
    }

    private void scan(Entry prefix, StreamObserver<Entry> answers) {
        entries.tailMap(prefix.key()).values().stream()
                .takeWhile(entry -> entry.key().startsWith(prefix.key()))
                .forEach(answers::onNext);
        answers.onCompleted();
    }

    private StreamObserver<Entry> load(StreamObserver<Entry> answer) {
        AtomicInteger count = new AtomicInteger();
        return observer(
                entry -> {
                    entries.put(entry.key(), entry);
                    count.incrementAndGet();
                },
                () -> {
                    answer.onNext(Entry.of(count.toString(), ""));
                    answer.onCompleted();
                });
    }

    private StreamObserver<Entry> getEach(StreamObserver<Entry> answers) {
        return observer(request -> answers.onNext(entries.getOrDefault(request.key(), request)), answers::onCompleted);
    }

    private static StreamObserver<Entry> observer(Consumer<Entry> onNext, Runnable onCompleted) {
        return new StreamObserver<>() {
            @Override
            public void onNext(Entry entry) {
                onNext.accept(entry);
            }

            @Override
            public void onCompleted() {
                onCompleted.run();
            }

            @Override
            public void onError(Throwable cause) {
                // The client has gone, and there is nobody to answer.
            }
        };
    }
}
