package dev.nettyrdma.rdm;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import dev.nettyrdma.RdmaChannelOption;
import dev.nettyrdma.RdmaConfig;
import dev.nettyrdma.fabric.Library;
import dev.nettyrdma.msg.RawPeer;
import dev.nettyrdma.provider.Providers;
import dev.nettyrdma.provider.RdmProvider;
import dev.nettyrdma.stream.Hello;
import dev.nettyrdma.testing.Await;
import dev.nettyrdma.testing.Pattern;
import dev.nettyrdma.testing.Recorder;
import dev.nettyrdma.testing.Rig;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import java.lang.foreign.Arena;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

/** A server on a reliable-datagram provider, and clients that send only what they are told to. */
final class RdmRig implements AutoCloseable {
    static final RdmProvider SHM =
            (RdmProvider) Providers.parseList("provider", "shm").getFirst();
    static final RdmProvider RXM =
            (RdmProvider) Providers.parseList("provider", "rxm").getFirst();
    static final Hello HELLO = new Hello(1, 1, 4096, 4096, 32, 1 << 20, 0);

    final List<Recorder> children = new CopyOnWriteArrayList<>();
    final InetSocketAddress server;

    private final RdmProvider provider;
    private final Rig rig;
    private volatile Channel lastChild;
    private final List<Client> clients = new ArrayList<>();

    /** A client with a reliable-datagram endpoint of its own, and one connection to the server. */
    final class Client {
        final EndpointResources resources = EndpointResources.open(provider);
        final RawPeer control = new RawPeer(
                provider,
                server,
                new Offer(provider, Library.versionCode(), Tags.newToken(0), resources.name).encodeAfter(HELLO));
        final Offer answer = Offer.decode(control.answer);
        final long address = resources.peer(answer.name()).address;
        final Recorder child;

        private Client(boolean completes) throws Exception {
            clients.add(this);
            if (completes) {
                send(answer.token(), new byte[0]);
            } else {
                control.close();
            }
            Await.until("the server has the connection", () -> children.size() == clients.size());
            child = children.getLast();
        }

        void send(long tag, byte[] message) throws Exception {
            try (Arena arena = Arena.ofConfined()) {
                long bytes = arena.allocateFrom(JAVA_BYTE, message).address();
                Await.until("the message is sent", () -> {
                    resources.queue.discard();
                    return resources.endpoint.inject(bytes, message.length, address, tag);
                });
            }
        }
    }

    RdmRig(RdmProvider provider) throws InterruptedException {
        this.provider = provider;
        rig = new Rig(1, RdmaConfig.builder().providers(provider.toString()).build());
        rig.server.childOption(RdmaChannelOption.LIVENESS_TIMEOUT_MILLIS, 0); // These clients answer no probe.
        server = rig.listen(Rig.each(channel -> {
            Recorder recorder = new Recorder();
            channel.pipeline().addLast(recorder);
            lastChild = channel;
            children.add(recorder);
        }));
    }

    /** Sets up a control connection, and closes it without sending the opening message. */
    void connectHalfWay() throws Exception {
        new Client(false);
        Await.until("its channel has closed", () -> !lastChild.isOpen());
    }

    Client connect() throws Exception {
        return new Client(true);
    }

    static byte[] frame(long offset, int length) {
        ByteBuf frame = Unpooled.wrappedBuffer(new byte[16 + length])
                .clear()
                .writeShort(0)
                .writeShort(32)
                .writeInt(0)
                .writeInt(1 << 20)
                .writeInt(length);
        return Pattern.append(frame, offset, length).array();
    }

    @Override
    public void close() throws InterruptedException {
        clients.forEach(client -> client.control.close());
        rig.close();
        clients.forEach(client -> client.resources.close());
    }
}
