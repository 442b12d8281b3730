package dev.nettyrdma.suite;

import dev.nettyrdma.RdmaChannel;
import dev.nettyrdma.RdmaPathEvent;
import dev.nettyrdma.channel.PathCalls;
import dev.nettyrdma.connect.Rehearsal;
import dev.nettyrdma.testing.Environment;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;

/** Has a client move before its first byte, and again and again for as long as it is open. */
final class ForcedMoves extends ChannelInboundHandlerAdapter {
    private static final AtomicLong CONNECTIONS = new AtomicLong();
    private static final AtomicLong MOVED = new AtomicLong();
    private static final AtomicLong MOVES = new AtomicLong();

    private int moves;

    static {
        Runtime.getRuntime()
                .addShutdownHook(new Thread(() -> System.out.println(
                        MOVED + " of " + CONNECTIONS + " connections lived to finish a move, and made " + MOVES)));
    }

    static Channel newClient() {
        RdmaChannel channel = new RdmaChannel();
        channel.pipeline().addLast(new ForcedMoves());
        return channel;
    }

    @Override
    public void channelActive(ChannelHandlerContext ctx) {
        if (ctx.channel().isActive() && !blocksALoop(ctx) && PathCalls.moverOf(ctx.channel()) != null) {
            CONNECTIONS.incrementAndGet();
            Rehearsal.pauseAndMove(ctx.channel());
        }
        ctx.fireChannelActive();
    }

    /** One test has a handler hold its loop until the peer has read its bytes. A move needs both loops. */
    private static boolean blocksALoop(ChannelHandlerContext ctx) {
        return ctx.pipeline().names().stream().anyMatch(name -> name.contains("AutoCloseFalse"));
    }

    @Override
    public void userEventTriggered(ChannelHandlerContext ctx, Object event) {
        if (event instanceof RdmaPathEvent) {
            MOVES.incrementAndGet();
            MOVED.addAndGet(moves++ == 0 ? 1 : 0);
            Runnable again = () -> {
                if (ctx.channel().isActive() && ctx.channel().isRegistered()) {
                    Rehearsal.move(ctx.channel());
                }
            };
            ctx.executor().schedule(again, 5L * moves * Environment.SLOWDOWN, TimeUnit.MILLISECONDS);
        }
        ctx.fireUserEventTriggered(event);
    }
}
