package dev.nettyrdma.it;

import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.RdmaByteBufAllocator;
import dev.nettyrdma.RdmaChannel;
import dev.nettyrdma.RdmaServerChannel;
import dev.nettyrdma.RdmaStats;
import dev.nettyrdma.examples.rpc.Entry;
import dev.nettyrdma.examples.rpc.Store;
import dev.nettyrdma.testing.Await;
import dev.nettyrdma.testing.Environment;
import dev.nettyrdma.testing.Rig;
import io.grpc.CallOptions;
import io.grpc.ClientCall;
import io.grpc.ManagedChannel;
import io.grpc.Server;
import io.grpc.Status;
import io.grpc.netty.GrpcSslContexts;
import io.grpc.netty.NettyChannelBuilder;
import io.grpc.netty.NettyServerBuilder;
import io.grpc.stub.ClientCalls;
import io.grpc.stub.StreamObserver;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoopGroup;
import io.netty.handler.ssl.SslContextBuilder;
import io.netty.pkitesting.CertificateBuilder;
import io.netty.pkitesting.X509Bundle;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class GrpcTest {
    private static final int LARGE = 16 << 20;

    @AutoClose
    private final Rig rig = new Rig();

    private Server server;
    private ManagedChannel channel;

    private static final class Answers implements StreamObserver<Entry> {
        final BlockingQueue<String> entries = new LinkedBlockingQueue<>();
        final CompletableFuture<Status.Code> status = new CompletableFuture<>();

        @Override
        public void onNext(Entry entry) {
            entries.add(entry.toString());
        }

        @Override
        public void onError(Throwable cause) {
            status.complete(Status.fromThrowable(cause).getCode());
        }

        @Override
        public void onCompleted() {
            status.complete(Status.Code.OK);
        }
    }

    private NettyServerBuilder server(InetSocketAddress address) {
        EventLoopGroup group = rig.servers;
        return NettyServerBuilder.forAddress(address)
                .bossEventLoopGroup(group)
                .workerEventLoopGroup(group)
                .channelType(RdmaServerChannel.class)
                .withChildOption(ChannelOption.ALLOCATOR, RdmaByteBufAllocator.DEFAULT)
                .maxInboundMessageSize(2 * LARGE)
                .addService(new Store().service());
    }

    private NettyChannelBuilder client() {
        EventLoopGroup group = rig.clients;
        InetSocketAddress address = new InetSocketAddress(Environment.ADDRESS, server.getPort());
        return NettyChannelBuilder.forAddress(address)
                .eventLoopGroup(group)
                .channelType(RdmaChannel.class, InetSocketAddress.class)
                .withOption(ChannelOption.ALLOCATOR, RdmaByteBufAllocator.DEFAULT)
                .maxInboundMessageSize(2 * LARGE);
    }

    private void startPlain() throws IOException {
        server = server(Environment.anyPort()).build().start();
        channel = client().usePlaintext().build();
    }

    @AfterEach
    void stop() throws InterruptedException {
        assertThat(channel.shutdownNow().awaitTermination(30, TimeUnit.SECONDS)).isTrue();
        server.shutdownNow().awaitTermination();
    }

    private Entry roundTrip(Entry entry) {
        ClientCalls.blockingUnaryCall(channel, Store.PUT, CallOptions.DEFAULT.withWaitForReady(), entry);
        return ClientCalls.blockingUnaryCall(channel, Store.GET, CallOptions.DEFAULT, Entry.of(entry.key(), ""));
    }

    @Test
    void allFourKindsOfCall() throws Exception {
        startPlain();
        assertThat(roundTrip(Entry.of("a", "1"))).hasToString("a=1");

        Answers loaded = new Answers();
        StreamObserver<Entry> load =
                ClientCalls.asyncClientStreamingCall(channel.newCall(Store.LOAD, CallOptions.DEFAULT), loaded);
        List.of("b1", "b2", "c").forEach(key -> load.onNext(Entry.of(key, "2")));
        load.onCompleted();
        assertThat(Await.result(loaded.status)).isEqualTo(Status.Code.OK);
        assertThat(loaded.entries).containsExactly("3=");

        assertThat(ClientCalls.blockingServerStreamingCall(channel, Store.SCAN, CallOptions.DEFAULT, Entry.of("b", "")))
                .toIterable()
                .map(Entry::toString)
                .containsExactly("b1=2", "b2=2");

        Answers each = new Answers();
        StreamObserver<Entry> keys =
                ClientCalls.asyncBidiStreamingCall(channel.newCall(Store.GET_EACH, CallOptions.DEFAULT), each);
        keys.onNext(Entry.of("a", ""));
        assertThat(each.entries.take()).isEqualTo("a=1");
        keys.onNext(Entry.of("c", ""));
        assertThat(each.entries.take()).isEqualTo("c=2");
        keys.onCompleted();
        assertThat(Await.result(each.status)).isEqualTo(Status.Code.OK);
        assertThat(rig.servers.stats().connections(Environment.PROVIDER)).isEqualTo(1);
    }

    @Test
    void aDeadlineAndACancellationEndTheirCallsOnly() throws Exception {
        startPlain();
        Answers late = new Answers();
        Answers cancelled = new Answers();
        CallOptions soon = CallOptions.DEFAULT.withDeadlineAfter(300, TimeUnit.MILLISECONDS);
        ClientCalls.asyncBidiStreamingCall(channel.newCall(Store.GET_EACH, soon), late);
        ClientCall<Entry, Entry> call = channel.newCall(Store.GET_EACH, CallOptions.DEFAULT);
        ClientCalls.asyncBidiStreamingCall(call, cancelled).onNext(Entry.of("a", ""));
        cancelled.entries.take();

        call.cancel("enough", null);

        assertThat(Await.result(cancelled.status)).isEqualTo(Status.Code.CANCELLED);
        assertThat(Await.result(late.status)).isEqualTo(Status.Code.DEADLINE_EXCEEDED);
        assertThat(roundTrip(Entry.of("a", "1"))).hasToString("a=1");
    }

    /** HTTP/2 cuts a message into frames of 16 KiB, which verbs sends in place and tcp copies. */
    @Test
    void largeMessagesAreCopiedExceptOnVerbs() throws Exception {
        startPlain();
        int size = 1 << 20;

        roundTrip(new Entry("large", new byte[size]));

        for (RdmaStats stats : List.of(rig.clients.stats(), rig.servers.stats())) {
            if (Environment.PROVIDER.equals("verbs")) {
                assertThat(stats.bytesSentInPlace()).isGreaterThan(size / 2);
            } else {
                assertThat(stats.bytesSentInPlace()).isZero();
            }
        }
    }

    @Test
    void sixteenMibMessagesOverTls() throws Exception {
        X509Bundle identity = new CertificateBuilder()
                .subject("CN=localhost")
                .addSanDnsName("localhost")
                .setIsCertificateAuthority(true)
                .buildSelfSigned();
        server = server(Environment.anyPort())
                .sslContext(GrpcSslContexts.configure(SslContextBuilder.forServer(identity.toKeyManagerFactory()))
                        .build())
                .build()
                .start();
        channel = client().sslContext(GrpcSslContexts.forClient()
                        .trustManager(identity.toTrustManagerFactory())
                        .build())
                .overrideAuthority("localhost")
                .build();
        byte[] value = new byte[Environment.scaled(LARGE)];
        new Random(5).nextBytes(value);

        assertThat(Arrays.mismatch(roundTrip(new Entry("large", value)).value(), value))
                .isEqualTo(-1);
    }

    @Test
    void aClientReconnectsToARestartedServer() throws Exception {
        startPlain();
        roundTrip(Entry.of("a", "1"));
        InetSocketAddress address = new InetSocketAddress(Environment.ADDRESS, server.getPort());

        server.shutdownNow().awaitTermination();
        Await.until("the client knows", () -> rig.clients.stats().connections() == 0);
        server = server(address).build().start();

        assertThat(roundTrip(Entry.of("a", "2"))).hasToString("a=2");
    }
}
