package dev.nettyrdma.carrier;

import io.netty.channel.EventLoop;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * Holds a channel that writes to a {@link HiddenChannel} to {@link CarrierOutput#BYTES_PER_TURN}, between two rounds of
 * its loop's I/O.
 *
 * <p>A timer renews the allowance, because Netty runs timers only after a round of I/O, whereas it runs the tasks that
 * tasks queue for up to a second. The timer is set when half is spent, so that a modest writer never waits for it. It
 * may fire on a loop that the channel has left.
 */
final class WriteAllowance {
    private final HiddenChannel hidden;
    private final AtomicLong spent = new AtomicLong();
    private volatile @Nullable EventLoop renewingOn;

    WriteAllowance(HiddenChannel hidden) {
        this.hidden = hidden;
    }

    void spend(long bytes, int messages) {
        spent.addAndGet(bytes + (long) messages * CarrierOutput.MESSAGE_COST);
    }

    /** Tells whether more may be written now. If not, the owner is notified when it may. */
    boolean hasRoom() {
        EventLoop loop = hidden.owner.eventLoop();
        if (spent.get() < CarrierOutput.BYTES_PER_TURN / 2 || loop.isShuttingDown()) {
            return true; // A loop that is shutting down runs no timers.
        }
        if (renewingOn != loop) {
            renewingOn = loop;
            loop.schedule(this::renew, 0, TimeUnit.NANOSECONDS);
        }
        return spent.get() < CarrierOutput.BYTES_PER_TURN;
    }

    private void renew() {
        renewingOn = null;
        if (spent.getAndSet(0) >= CarrierOutput.BYTES_PER_TURN) {
            hidden.notifyLater();
        }
    }
}
