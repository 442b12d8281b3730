import dev.nettyrdma.*;
import io.grpc.*;
import io.grpc.netty.*;
import io.grpc.stub.*;
import io.netty.channel.ChannelOption;

class Bytes implements MethodDescriptor.Marshaller<byte[]> {
    public InputStream stream(byte[] value) {
        return new ByteArrayInputStream(value);
    }

    public byte[] parse(InputStream stream) {
        try {
            return stream.readAllBytes();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}

void main(String[] args) throws Exception {
    var echo = MethodDescriptor.newBuilder(new Bytes(), new Bytes())
            .setType(MethodDescriptor.MethodType.UNARY)
            .setFullMethodName("Echo/echo")
            .build();
    var service = ServerServiceDefinition.builder("Echo")
            .addMethod(echo, ServerCalls.asyncUnaryCall((request, reply) -> {
                reply.onNext(request);
                reply.onCompleted();
            }))
            .build();
    var group = new RdmaEventLoopGroup(1);
    var address = new InetSocketAddress(args[0], 0);
    {{docs/frameworks.md#grpc java 1}}
    address = new InetSocketAddress(args[0], server.getPort());
    {{docs/frameworks.md#grpc java 2}}

    byte[] message = new byte[1 << 20];
    new Random(1).nextBytes(message);
    boolean same = Arrays.equals(ClientCalls.blockingUnaryCall(channel, echo, CallOptions.DEFAULT, message), message);
    IO.println("echoed " + same + " over " + group.stats().connections() + " ends");
    System.exit(0);
}
