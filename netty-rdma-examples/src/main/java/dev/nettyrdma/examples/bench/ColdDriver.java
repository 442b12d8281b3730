package dev.nettyrdma.examples.bench;

import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;

/** Counts round trips. It keeps no histogram, whose code a new JVM would have to interpret and compile as well. */
final class ColdDriver extends ConnectionDriver {
    ColdDriver(Workload workload, Channel channel, ByteBuf content) {
        super(workload, channel, content);
    }

    @Override
    public void handlerAdded(ChannelHandlerContext ctx) {
        send(filled(size));
    }

    @Override
    public void channelRead(ChannelHandlerContext ctx, Object message) {
        if (receive(message) < sent) {
            return;
        }
        if (isOver(System.nanoTime())) {
            messages.complete(sent);
        } else {
            send(filled(size));
        }
    }
}
