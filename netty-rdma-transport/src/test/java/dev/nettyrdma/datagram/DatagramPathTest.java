package dev.nettyrdma.datagram;

import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.RdmaDatagramChannel;
import dev.nettyrdma.provider.Providers;
import dev.nettyrdma.testing.Await;
import dev.nettyrdma.testing.Echo;
import dev.nettyrdma.testing.Environment;
import dev.nettyrdma.testing.Rig;
import io.netty.bootstrap.Bootstrap;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.socket.DatagramPacket;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;
import org.assertj.core.util.introspection.PropertyOrFieldSupport;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** How a path treats its completions, on a port whose owner is this test. */
class DatagramPathTest implements DatagramPort.Owner {
    @AutoClose
    private final Rig rig = new Rig();

    /** How many more of the arriving datagrams are to throw. */
    private final AtomicInteger faults = new AtomicInteger();

    private Channel sender;
    private DatagramPort port;

    private static Object field(Object object, String path) {
        return PropertyOrFieldSupport.EXTRACTION.getValueOf(path, object);
    }

    @BeforeEach
    void bind() throws Exception {
        sender = Await.success(new Bootstrap()
                        .group(rig.servers)
                        .channel(RdmaDatagramChannel.class)
                        .handler(new Echo())
                        .bind(Environment.anyPort()))
                .channel();
        DatagramPort neighbour = (DatagramPort) field(sender, "core.port");
        port = Await.result(rig.servers.submit(() -> new DatagramPort(
                neighbour.engine(),
                Providers.parseList("providers", Environment.PROVIDER),
                Environment.anyPort(),
                List.of(Environment.ADDRESS),
                this)));
    }

    @Test
    void anExceptionCostsOnlyItsOwnDatagram() throws Exception {
        faults.set(5); // More than udp has receives posted.

        for (int i = 0; i < 8; i++) {
            sender.writeAndFlush(new DatagramPacket(Unpooled.wrappedBuffer(new byte[1]), port.address()));
        }

        Await.until("the others have arrived", () -> rig.servers.stats().datagramsReceived() == 3);
        assertThat(rig.servers.stats().datagramsDropped()).isEqualTo(5);
        Rig.onLoop(sender, () -> port.close(() -> {}));
    }

    @Test
    void aLaterSendThatCompletesFirstDoesNotStandInForAnEarlierOne() throws Exception {
        List<Boolean> done = Await.result(rig.servers.submit(() -> {
            UdpPaths.Route self = ((UdpPaths) field(port, "udp")).routeTo(port.address());
            DatagramHeader header = new DatagramHeader(DatagramHeader.DATA, port.address(), port.id, port.id);
            self.path().send(self.address(), header, Unpooled.EMPTY_BUFFER);
            BooleanSupplier first = self.path().sendsSoFar();
            self.path().send(self.address(), header, Unpooled.EMPTY_BUFFER);

            self.path().onCompletion(2, 0);
            boolean afterTheSecond = first.getAsBoolean();
            self.path().onCompletion(1, 0);
            port.close(() -> {});
            return List.of(afterTheSecond, first.getAsBoolean());
        }));

        assertThat(done).containsExactly(false, true);
    }

    @Override
    public InetSocketAddress connectedTo() {
        if (faults.getAndDecrement() > 0) {
            throw new IllegalStateException("a fault that the test injects");
        }
        return null;
    }

    @Override
    public int receiveBufferSize() {
        return Integer.MAX_VALUE;
    }

    @Override
    public ByteBuf allocate(int capacity) {
        return Unpooled.wrappedBuffer(new byte[capacity]).clear();
    }

    @Override
    public void onChange() {}

    @Override
    public void onTerminated(IOException cause) {}
}
