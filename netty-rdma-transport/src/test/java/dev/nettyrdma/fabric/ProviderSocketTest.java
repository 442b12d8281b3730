package dev.nettyrdma.fabric;

import static org.assertj.core.api.Assertions.assertThat;

import io.netty.channel.epoll.Epoll;
import io.netty.channel.unix.Socket;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

/** Descriptors that have come to mean another socket since they were listed. */
class ProviderSocketTest {
    private static long inodeOf(Socket socket) throws IOException {
        return (Long) Files.getAttribute(Path.of("/proc/self/fd/" + socket.intValue()), "unix:ino");
    }

    @Test
    void onlyTheSocketThatWasListedIsEnded() throws Exception {
        Epoll.ensureAvailability();
        Socket socket = Socket.newSocketStream();
        try (ServerSocket server = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            socket.connect(server.getLocalSocketAddress());
            try (java.net.Socket peer = server.accept()) {
                ProviderSocket current = new ProviderSocket(socket.intValue(), inodeOf(socket));
                ProviderSocket earlier = new ProviderSocket(socket.intValue(), inodeOf(socket) - 1);

                earlier.shutDown();
                earlier.close();

                assertThat(current.remoteAddress()).isEqualTo(server.getLocalSocketAddress());
                assertThat(socket.send(ByteBuffer.allocateDirect(1), 0, 1)).isEqualTo(1);
                assertThat(peer.getInputStream().read()).isZero();
                current.shutDown();
                assertThat(peer.getInputStream().read()).isEqualTo(-1);
            }
        } finally {
            socket.close();
        }
    }
}
