import dev.nettyrdma.*;
import io.grpc.ManagedChannel;
import io.grpc.netty.*;
import io.netty.channel.ChannelOption;
import io.netty.channel.WriteBufferWaterMark;
import org.apache.arrow.flight.*;
import org.apache.arrow.memory.*;
import org.apache.arrow.vector.*;

/** One batch of these is larger than gRPC's default limit on a message. */
static final int ROWS = 1 << 20;

static final int BATCHES = Integer.getInteger("batches", 1);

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
            for (int batch = 0; batch < BATCHES; batch++) {
                while (!listener.isReady()) {
                    java.util.concurrent.locks.LockSupport.parkNanos(1_000_000);
                }
                listener.putNext();
            }
            listener.completed();
        }
    };
    var group = new RdmaEventLoopGroup(1);
    var address = new InetSocketAddress(args[0], 0);
    {{docs/frameworks.md#arrow-flight java 1}}
    address = new InetSocketAddress(args[0], server.getPort());
    {{docs/frameworks.md#arrow-flight java 2}}

    FlightStream stream = client.getStream(new Ticket(new byte[0]));
    long right = 0;
    while (stream.next()) {
        var numbers = (BigIntVector) stream.getRoot().getVector(0);
        right += IntStream.range(0, ROWS).filter(row -> numbers.get(row) == row).count();
    }
    RdmaStats stats = group.stats();
    IO.println(right + " rows over " + stats.connections() + " ends, " + stats.bytesSentInPlace() + " in place");
    IO.println("copied " + stats.bytesSentCopied() + " out and " + stats.bytesReceivedCopied() + " in, " + stats.sends() + " sends");
    System.exit(0);
}
