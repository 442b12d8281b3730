package dev.nettyrdma.examples.bench;

import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.HdrHistogram.Histogram;

/**
 * Sends one request each millisecond from the event loop's scheduler, and times it from the write to the reply. A tick
 * that finds the last request unanswered is skipped.
 */
final class PacedDriver extends ConnectionDriver {
    private static final long PERIOD_MICROS = 1000;

    /** At the real pace the JIT would need a minute. This is faster, yet leaves the loops time to fall asleep. */
    private static final long WARM_UP_PERIOD_MICROS = 150;

    private final Histogram roundTripNanos = LoadDriver.newHistogram();
    private final long periodMicros;
    private long answered;
    private long sentNanos;

    PacedDriver(Workload workload, Channel channel, ByteBuf content, boolean warmUp) {
        super(workload, channel, content);
        periodMicros = warmUp ? WARM_UP_PERIOD_MICROS : PERIOD_MICROS;
    }

    @Override
    public void handlerAdded(ChannelHandlerContext ctx) {
        Future<?> ticks = ctx.executor().scheduleAtFixedRate(this::tick, 0, periodMicros, TimeUnit.MICROSECONDS);
        messages.whenComplete((count, error) -> ticks.cancel(false));
    }

    @Override
    public Histogram roundTripNanos() {
        return roundTripNanos;
    }

    private void tick() {
        if (answered == sent) {
            sentNanos = System.nanoTime();
            send(filled(size));
        }
    }

    @Override
    public void channelRead(ChannelHandlerContext ctx, Object message) {
        answered = receive(message);
        if (answered == sent) {
            long nowNanos = System.nanoTime();
            roundTripNanos.recordValue(nowNanos - sentNanos);
            if (isOver(nowNanos)) {
                messages.complete(sent);
            }
        }
    }
}
