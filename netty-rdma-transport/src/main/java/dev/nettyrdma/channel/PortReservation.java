package dev.nettyrdma.channel;

import dev.nettyrdma.provider.OpenFiles;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.channels.SocketChannel;

/**
 * The address of a client that binds before it connects. No provider is chosen by then, so a plain socket stands in: it
 * finds the errors, picks the port, and keeps it until the connect.
 */
final class PortReservation implements AutoCloseable {
    private final SocketChannel socket;
    private final InetSocketAddress address;

    PortReservation(InetSocketAddress requested, boolean reuseAddress) throws IOException {
        socket = OpenFiles.socket(SocketChannel::open);
        try {
            socket.setOption(StandardSocketOptions.SO_REUSEADDR, reuseAddress).bind(requested);
            address = new InetSocketAddress(
                    requested.getAddress(), socket.socket().getLocalPort());
        } catch (IOException | RuntimeException e) {
            socket.close();
            throw e;
        }
    }

    InetSocketAddress address() {
        return address;
    }

    @Override
    public void close() {
        try {
            socket.close();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
