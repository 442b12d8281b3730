package dev.nettyrdma.carrier;

import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelOutboundBuffer;
import io.netty.channel.ChannelPromise;
import io.netty.channel.FileRegion;
import io.netty.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * The outbound half of a {@link SocketCarrier}. It gives the socket the application's own messages and promises.
 *
 * <p>It adds one thing to epoll: a channel that has written {@link CarrierOutput#BYTES_PER_TURN} within one turn of the
 * loop has its next flush <em>put off</em> until the loop has served the others.
 */
final class SocketWrites {
    private final Channel socket;
    private final Channel.Unsafe unsafe;
    private final SocketCounters counters;
    private long unflushedBytes;
    private int unflushedMessages;

    /** What has been flushed since {@link #turn} was noted. */
    private long spent;

    private long turn = -1;

    /**
     * The timer of a flush that has been put off. Netty runs timers only after a round of I/O, whereas it runs the tasks
     * that tasks queue for up to a second.
     */
    private @Nullable Future<?> putOff;

    /** Set while {@link #flushIfPutOff} runs the listeners of writes, whose own flushes have no later turn either. */
    private boolean lastTurn;

    SocketWrites(Channel socket, SocketCounters counters) {
        this.socket = socket;
        this.counters = counters;
        unsafe = socket.unsafe();
    }

    void write(Object message, ChannelPromise promise) {
        if (message instanceof ByteBuf buffer) {
            unflushedBytes += buffer.readableBytes();
        } else if (message instanceof FileRegion file) {
            unflushedBytes += file.count() - file.transferred();
        }
        unflushedMessages++;
        unsafe.write(message, promise);
    }

    void flush() {
        if (putOff != null) {
            return;
        }
        if (spent >= CarrierOutput.BYTES_PER_TURN) {
            long previous = turn;
            turn = counters.turn();
            spent = 0;
            if (turn == previous
                    && !lastTurn
                    && counters.isOnLoop()
                    && !socket.eventLoop().isShuttingDown()) {
                flushLater();
                return;
            }
        }
        flushNow();
    }

    private void flushNow() {
        if (unsafe.outboundBuffer() != null) {
            counters.onSent(unflushedBytes);
            spent += unflushedBytes + (long) unflushedMessages * CarrierOutput.MESSAGE_COST;
            unflushedBytes = 0;
            unflushedMessages = 0;
            unsafe.flush();
        }
    }

    /** Flushes after the loop's next round of I/O. A loop that is shutting down runs no timers, but closes its channels. */
    void flushLater() {
        if (putOff == null) {
            putOff = socket.eventLoop().schedule(this::onTimer, 0, TimeUnit.NANOSECONDS);
        }
    }

    private void onTimer() {
        putOff = null;
        flushNow();
    }

    /** Makes up for a flush that has been put off, because the socket is about to end its output or leave its loop. */
    void flushIfPutOff() {
        if (putOff != null) {
            putOff.cancel(false);
            lastTurn = true;
            try {
                onTimer();
            } finally {
                lastTurn = false;
            }
        }
    }

    /** Goes on with the flushed messages on a new loop. */
    void resume() {
        ChannelOutboundBuffer outbound = unsafe.outboundBuffer();
        if (outbound != null && !outbound.isEmpty()) {
            flushLater();
        }
    }
}
