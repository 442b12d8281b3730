package example;

import io.grpc.CallOptions;
import io.grpc.ManagedChannel;
import io.grpc.MethodDescriptor;
import io.grpc.Server;
import io.grpc.ServerServiceDefinition;
import io.grpc.TlsChannelCredentials;
import io.grpc.TlsServerCredentials;
import io.grpc.netty.shaded.io.grpc.netty.NettyChannelBuilder;
import io.grpc.netty.shaded.io.grpc.netty.NettyServerBuilder;
import io.grpc.stub.BlockingClientCall;
import io.grpc.stub.ClientCalls;
import io.grpc.stub.ServerCalls;
import java.io.ByteArrayInputStream;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.util.Arrays;
import java.util.Random;
import java.util.concurrent.TimeUnit;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.TrustManagerFactory;

/**
 * An echo service on shaded gRPC with TLS. Its arguments are {@code server KEYS HOST}, which runs until its input ends or
 * has a line, {@code client KEYS HOST PORT CALLS BYTES}, or {@code stream KEYS HOST PORT}, which keeps one call going until its input
 * has a line. The keys are a PKCS #12 file for the name {@code localhost}.
 */
public final class Grpc {
    private static final char[] PASSWORD = "password".toCharArray();

    private static final MethodDescriptor<byte[], byte[]> ECHO = MethodDescriptor.newBuilder(new Bytes(), new Bytes())
            .setType(MethodDescriptor.MethodType.UNARY)
            .setFullMethodName("example/Echo")
            .build();

    private static final MethodDescriptor<byte[], byte[]> STREAM = ECHO.toBuilder()
            .setType(MethodDescriptor.MethodType.BIDI_STREAMING)
            .setFullMethodName("example/Stream")
            .build();

    private Grpc() {}

    public static void main(String[] arguments) throws Exception {
        KeyStore keys = KeyStore.getInstance(new File(arguments[1]), PASSWORD);
        if (arguments[0].equals("server")) {
            serve(keys, new InetSocketAddress(arguments[2], 0));
        } else {
            ManagedChannel channel = connect(keys, new InetSocketAddress(arguments[2], Integer.parseInt(arguments[3])));
            if (arguments[0].equals("stream")) {
                stream(channel);
            } else {
                call(channel, Integer.parseInt(arguments[4]), Integer.parseInt(arguments[5]));
            }
            channel.shutdown().awaitTermination(1, TimeUnit.MINUTES);
        }
    }

    private static void serve(KeyStore keys, InetSocketAddress address) throws Exception {
        KeyManagerFactory identity = KeyManagerFactory.getInstance("PKIX");
        identity.init(keys, PASSWORD);
        Server server = NettyServerBuilder.forAddress(
                        address,
                        TlsServerCredentials.newBuilder()
                                .keyManager(identity.getKeyManagers())
                                .build())
                .addService(ServerServiceDefinition.builder("example")
                        .addMethod(ECHO, ServerCalls.asyncUnaryCall((request, reply) -> {
                            reply.onNext(request);
                            reply.onCompleted();
                        }))
                        .addMethod(STREAM, ServerCalls.asyncBidiStreamingCall(reply -> reply))
                        .build())
                .build()
                .start();
        System.out.println("port " + server.getPort());
        System.in.read();
        server.shutdown().awaitTermination();
    }

    private static ManagedChannel connect(KeyStore keys, InetSocketAddress server) throws GeneralSecurityException {
        TrustManagerFactory trust = TrustManagerFactory.getInstance("PKIX");
        trust.init(keys);
        return NettyChannelBuilder.forAddress(
                        server,
                        TlsChannelCredentials.newBuilder()
                                .trustManager(trust.getTrustManagers())
                                .build())
                .overrideAuthority("localhost")
                .build();
    }

    /** Makes the calls, and prints the median time of their second half. */
    private static void call(ManagedChannel channel, int calls, int length) {
        Random random = new Random(1);
        byte[] request = new byte[length];
        long[] nanos = new long[calls];
        for (int call = 0; call < calls; call++) {
            random.nextBytes(request);
            long start = System.nanoTime();
            byte[] reply = ClientCalls.blockingUnaryCall(channel, ECHO, CallOptions.DEFAULT, request);
            nanos[call] = System.nanoTime() - start;
            if (!Arrays.equals(request, reply)) {
                throw new AssertionError("other bytes came back from call " + call);
            }
        }
        Arrays.sort(nanos, calls / 2, calls);
        System.out.println("median ns " + nanos[calls * 3 / 4]);
    }

    /** Has messages echoed on one call, which no retry would bring back if its connection were lost. */
    private static void stream(ManagedChannel channel) throws Exception {
        BlockingClientCall<byte[], byte[]> call =
                ClientCalls.blockingBidiStreamingCall(channel, STREAM, CallOptions.DEFAULT);
        Random random = new Random(1);
        byte[] request = new byte[20_000];
        boolean last = false;
        for (int count = 0; !last; count++) {
            last = System.in.available() > 0;
            random.nextBytes(request);
            call.write(request);
            if (!Arrays.equals(request, call.read())) {
                throw new AssertionError("other bytes came back in message " + count);
            }
            if (count == 2) {
                System.out.println("streaming");
            }
            Thread.sleep(200);
        }
        call.halfClose();
        if (call.read() == null) {
            System.out.println("the stream has ended in order");
        }
    }

    private static final class Bytes implements MethodDescriptor.Marshaller<byte[]> {
        @Override
        public InputStream stream(byte[] bytes) {
            return new ByteArrayInputStream(bytes);
        }

        @Override
        public byte[] parse(InputStream in) {
            try {
                return in.readAllBytes();
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }
    }
}
