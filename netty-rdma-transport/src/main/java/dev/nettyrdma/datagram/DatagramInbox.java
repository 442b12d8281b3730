package dev.nettyrdma.datagram;

import io.netty.buffer.ByteBuf;
import java.net.InetSocketAddress;
import java.util.ArrayDeque;
import org.jspecify.annotations.Nullable;

/**
 * Queues the datagrams that have arrived at a port until its channel reads them. Like a socket's receive buffer, it is
 * bounded by {@code SO_RCVBUF}. It belongs to the port's loop.
 */
final class DatagramInbox {
    private final ArrayDeque<DatagramPort.Datagram> datagrams = new ArrayDeque<>();
    private final DatagramPort.Owner owner;
    private int bytes;

    DatagramInbox(DatagramPort.Owner owner) {
        this.owner = owner;
    }

    /**
     * Queues a copy of a datagram. An empty inbox takes one datagram whatever its limit.
     *
     * @return false if the channel is connected to another address, the inbox is full, or no buffer can be allocated
     */
    boolean offer(InetSocketAddress sender, ByteBuf payload) {
        InetSocketAddress only = owner.connectedTo();
        int cost = DatagramPort.costOf(payload);
        if ((only != null && !only.equals(sender)) || (!isEmpty() && bytes > owner.receiveBufferSize() - cost)) {
            return false;
        }
        try {
            datagrams.add(new DatagramPort.Datagram(
                    owner.allocate(payload.readableBytes()).writeBytes(payload), sender));
        } catch (RuntimeException | OutOfMemoryError e) {
            return false;
        }
        bytes += cost;
        return true;
    }

    boolean isEmpty() {
        return datagrams.isEmpty();
    }

    DatagramPort.@Nullable Datagram poll() {
        DatagramPort.Datagram datagram = datagrams.poll();
        if (datagram != null) {
            bytes -= DatagramPort.costOf(datagram.content());
        }
        return datagram;
    }

    void clear() {
        for (DatagramPort.Datagram datagram = poll(); datagram != null; datagram = poll()) {
            datagram.content().release();
        }
    }
}
