package example;

import java.util.concurrent.locks.LockSupport;
import org.apache.arrow.flight.FlightClient;
import org.apache.arrow.flight.FlightServer;
import org.apache.arrow.flight.FlightStream;
import org.apache.arrow.flight.Location;
import org.apache.arrow.flight.NoOpFlightProducer;
import org.apache.arrow.flight.Ticket;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.BigIntVector;
import org.apache.arrow.vector.VectorSchemaRoot;

/**
 * Serves or fetches 16 MiB of numbers with Arrow Flight. Its arguments are {@code server HOST}, which runs until its input
 * ends or has a line, or {@code client HOST PORT}.
 */
public final class Flight {
    private static final int ROWS = 1 << 18;
    private static final int BATCHES = 8;

    private Flight() {}

    public static void main(String[] arguments) throws Exception {
        BufferAllocator allocator = new RootAllocator();
        if (arguments[0].equals("server")) {
            try (FlightServer server = FlightServer.builder(
                            allocator, Location.forGrpcInsecure(arguments[1], 0), new Numbers(allocator))
                    .build()
                    .start()) {
                System.out.println("port " + server.getPort());
                System.in.read();
            }
            return;
        }
        try (FlightClient client = FlightClient.builder(
                                allocator, Location.forGrpcInsecure(arguments[1], Integer.parseInt(arguments[2])))
                        .build();
                FlightStream stream = client.getStream(new Ticket(new byte[0]))) {
            long right = 0;
            while (stream.next()) {
                BigIntVector numbers = (BigIntVector) stream.getRoot().getVector(0);
                for (int row = 0; row < numbers.getValueCount(); row++) {
                    right += numbers.get(row) == row ? 1 : 0;
                }
            }
            System.out.println("right rows " + right);
        }
    }

    private static final class Numbers extends NoOpFlightProducer {
        private final BufferAllocator allocator;

        Numbers(BufferAllocator allocator) {
            this.allocator = allocator;
        }

        @Override
        public void getStream(CallContext context, Ticket ticket, ServerStreamListener listener) {
            try (BigIntVector numbers = new BigIntVector("numbers", allocator)) {
                for (int row = 0; row < ROWS; row++) {
                    numbers.setSafe(row, row);
                }
                numbers.setValueCount(ROWS);
                listener.start(VectorSchemaRoot.of(numbers));
                for (int batch = 0; batch < BATCHES; batch++) {
                    while (!listener.isReady()) {
                        LockSupport.parkNanos(1_000_000);
                    }
                    listener.putNext();
                }
                listener.completed();
            }
        }
    }
}
