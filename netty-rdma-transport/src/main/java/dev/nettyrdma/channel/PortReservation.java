package dev.nettyrdma.channel;

import dev.nettyrdma.provider.OpenFiles;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.channels.SocketChannel;

/**
 * Holds the local port of a client that binds before it connects. No provider has been chosen at that point, so a plain
 * TCP socket is bound instead. It reports bind errors, picks a port if 0 was given, and keeps the port until the
 * connect starts.
 */
final class PortReservation implements AutoCloseable {
    private final SocketChannel socket;
    private final InetSocketAddress address;

    PortReservation(InetSocketAddress local, boolean reuseAddress, boolean reusePort) throws IOException {
        socket = OpenFiles.socket(SocketChannel::open);
        try {
            socket.setOption(StandardSocketOptions.SO_REUSEADDR, reuseAddress)
                    .setOption(StandardSocketOptions.SO_REUSEPORT, reusePort)
                    .bind(local);
            address = new InetSocketAddress(local.getAddress(), socket.socket().getLocalPort());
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
