package dev.nettyrdma.examples.bench;

import io.aeron.Aeron;
import io.aeron.ExclusivePublication;
import io.aeron.Subscription;
import io.aeron.logbuffer.FragmentHandler;
import io.aeron.logbuffer.Header;
import java.nio.ByteBuffer;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.agrona.DirectBuffer;
import org.agrona.concurrent.AgentInvoker;
import org.agrona.concurrent.UnsafeBuffer;
import org.jspecify.annotations.Nullable;

/**
 * One end of an Aeron IPC connection: a publication to the peer and a subscription from it. It has no thread of its own,
 * and waits by polling.
 */
final class AeronLink implements AutoCloseable, FragmentHandler {
    /** The size of the message that ends a round. No workload has it. */
    static final int END_BYTES = 1;

    /** Small terms, to stay in the cache, and the largest frames. The defaults are 64 MiB and 1,408 B. */
    private static final String CHANNEL = "aeron:ipc?term-length=1m|mtu=65504|sparse=false";

    private static final int POLLS_PER_CHORES = 1024;
    private static final int BYTES_PER_CHORES = 128 << 10;
    private static final int FRAGMENTS_PER_POLL = 64;

    private final UnsafeBuffer content = new UnsafeBuffer(ByteBuffer.allocateDirect(64 << 10));
    private final @Nullable AgentInvoker driver;
    private final Aeron aeron;
    private final ExclusivePublication publication;
    private final Subscription subscription;
    private final long giveUpNanos;
    private long receivedBytes;
    private long bytesAtChores;
    private boolean ended;
    private int emptyPolls;

    /** Connects for a round of this length. The server gives its media driver, which this link then runs. */
    AeronLink(String directory, @Nullable AgentInvoker driver, long millis) throws TimeoutException {
        this.driver = driver;
        giveUpNanos = System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(millis + 1000L * BenchClient.TIMEOUT_SECONDS);
        aeron = Aeron.connect(new Aeron.Context()
                .aeronDirectoryName(directory)
                .useConductorAgentInvoker(true)
                .driverAgentInvoker(driver)
                .preTouchMappedMemory(true));
        publication = aeron.addExclusivePublication(CHANNEL, driver == null ? 1 : 2);
        subscription = aeron.addSubscription(CHANNEL, driver == null ? 2 : 1);
        while (!publication.isConnected() || !subscription.isConnected()) {
            idle();
        }
    }

    void send(int size) throws TimeoutException {
        while (publication.offer(content, 0, size) < 0) {
            idle();
        }
    }

    /** Waits until so many bytes have arrived in all. Returns false if the round's end came instead. */
    boolean awaitBytes(long total) throws TimeoutException {
        while (receivedBytes < total && !ended) {
            if (subscription.poll(this, FRAGMENTS_PER_POLL) == 0) {
                idle();
            } else if (receivedBytes - bytesAtChores >= BYTES_PER_CHORES) {
                doChores();
            }
        }
        return !ended;
    }

    @Override
    public void onFragment(DirectBuffer buffer, int offset, int length, Header header) {
        emptyPolls = 0;
        if (length == END_BYTES) {
            ended = true;
        } else {
            receivedBytes += length;
        }
    }

    /** Spins once. Now and then it yields, or two ends on one core would each spin for a whole time slice. */
    @SuppressWarnings("ThreadPriorityCheck")
    private void idle() throws TimeoutException {
        Thread.onSpinWait();
        if (++emptyPolls % POLLS_PER_CHORES == 0) {
            doChores();
            Thread.yield();
        }
    }

    /** Runs Aeron's conductors. The driver's is what gives a publisher more room. */
    private void doChores() throws TimeoutException {
        bytesAtChores = receivedBytes;
        if (driver != null) {
            driver.invoke();
        }
        aeron.conductorAgentInvoker().invoke();
        if (System.nanoTime() - giveUpNanos > 0) {
            throw new TimeoutException("the peer has stopped");
        }
    }

    @Override
    public void close() {
        aeron.close();
    }
}
