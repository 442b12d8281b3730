import dev.nettyrdma.*;
import io.grpc.ManagedChannel;
import io.grpc.netty.*;
import org.apache.arrow.flight.*;
import org.apache.arrow.memory.*;
import org.apache.arrow.vector.*;

/** One batch of these is larger than gRPC's default limit on a message. */
static final int ROWS = 1 << 20;

void main(String[] args) throws Exception {
    BufferAllocator allocator = new RootAllocator();
    FlightProducer producer = new NoOpFlightProducer() {
        public void getStream(CallContext context, Ticket ticket, ServerStreamListener listener) {
            var numbers = new BigIntVector("numbers", allocator);
            for (int row = 0; row < ROWS; row++) {
                numbers.setSafe(row, row);
            }
            numbers.setValueCount(ROWS);
            listener.start(VectorSchemaRoot.of(numbers));
            listener.putNext();
            listener.completed();
        }
    };
    var group = new RdmaEventLoopGroup(1);
    var address = new InetSocketAddress(args[0], 0);
    {{docs/frameworks.md#arrow-flight java 1}}
    address = new InetSocketAddress(args[0], server.getPort());
    {{docs/frameworks.md#arrow-flight java 2}}

    FlightStream stream = client.getStream(new Ticket(new byte[0]));
    stream.next();
    var numbers = (BigIntVector) stream.getRoot().getVector(0);
    long right = IntStream.range(0, ROWS).filter(row -> numbers.get(row) == row).count();
    IO.println(right + " rows over " + group.stats().connections() + " ends, " + group.stats().bytesSentInPlace() + " in place");
    System.exit(0);
}
