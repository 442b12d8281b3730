package dev.nettyrdma.channel;

import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.RdmaDatagramChannel;
import dev.nettyrdma.testing.Await;
import dev.nettyrdma.testing.Echo;
import dev.nettyrdma.testing.Environment;
import dev.nettyrdma.testing.Recorder;
import dev.nettyrdma.testing.Rig;
import io.netty.bootstrap.Bootstrap;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelOption;
import io.netty.channel.FixedRecvByteBufAllocator;
import io.netty.channel.RecvByteBufAllocator;
import io.netty.channel.socket.DatagramPacket;
import java.net.InetSocketAddress;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** An exception that ends a listener or a datagram port. Its channel must close and say why, and not look alive. */
class BrokenListenerTest {
    @AutoClose
    private final Rig rig = new Rig();

    private final Recorder recorder = new Recorder();

    private final RecvByteBufAllocator broken = new FixedRecvByteBufAllocator(1) {
        @Override
        @SuppressWarnings("deprecation") // Handle is still what every channel is given.
        public Handle newHandle() {
            throw new IllegalStateException("a fault that the test injects");
        }
    };

    @Test
    void aServerChannelClosesWithAReason() throws Exception {
        rig.server.option(ChannelOption.RECVBUF_ALLOCATOR, broken).handler(recorder);

        Await.done(rig.tryConnect(rig.listen(new Echo())));

        assertThat(recorder.awaitFailure()).hasMessageContaining("closed after an unexpected exception");
    }

    @Test
    void aDatagramChannelClosesWithAReason() throws Exception {
        Channel channel = Await.success(new Bootstrap()
                        .group(rig.servers)
                        .channel(RdmaDatagramChannel.class)
                        .option(ChannelOption.RECVBUF_ALLOCATOR, broken)
                        .handler(recorder)
                        .bind(Environment.anyPort()))
                .channel();

        channel.writeAndFlush(
                new DatagramPacket(Unpooled.wrappedBuffer(new byte[1]), (InetSocketAddress) channel.localAddress()));

        assertThat(recorder.awaitFailure()).hasMessageContaining("closed after an unexpected exception");
    }
}
