package dev.nettyrdma.examples.bench;

import dev.nettyrdma.examples.rpc.Entry;
import dev.nettyrdma.examples.rpc.Store;
import io.grpc.CallOptions;
import io.grpc.ManagedChannel;
import io.grpc.stub.ClientCalls;
import io.grpc.stub.StreamObserver;
import java.util.concurrent.CompletableFuture;
import org.HdrHistogram.Histogram;

/** Makes one unary call after another until a deadline. */
final class GrpcDriver implements LoadDriver, StreamObserver<Entry> {
    private final ManagedChannel channel;
    private final Entry request;
    private final CompletableFuture<Long> messages = new CompletableFuture<>();
    private final Histogram roundTripNanos = LoadDriver.newHistogram();
    private long deadlineNanos;
    private long sentNanos;

    GrpcDriver(ManagedChannel channel, int size) {
        this.channel = channel;
        request = new Entry("key", new byte[size]);
    }

    @Override
    public CompletableFuture<Long> start(long deadlineNanos) {
        this.deadlineNanos = deadlineNanos;
        call();
        return messages;
    }

    @Override
    public Histogram roundTripNanos() {
        return roundTripNanos;
    }

    private void call() {
        sentNanos = System.nanoTime();
        ClientCalls.asyncUnaryCall(channel.newCall(Store.PUT, CallOptions.DEFAULT), request, this);
    }

    @Override
    public void onNext(Entry answer) {}

    @Override
    public void onCompleted() {
        long nowNanos = System.nanoTime();
        roundTripNanos.recordValue(nowNanos - sentNanos);
        if (nowNanos - deadlineNanos < 0) {
            call();
        } else {
            messages.complete(roundTripNanos.getTotalCount());
        }
    }

    @Override
    public void onError(Throwable cause) {
        messages.completeExceptionally(cause);
    }
}
