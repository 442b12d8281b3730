package dev.nettyrdma.path;

import dev.nettyrdma.fabric.Secrets;
import dev.nettyrdma.stream.Hello;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * The tickets with which a client joins one stream. The server sends a key in its first hello, and both ends derive the tickets
 * from that, in order. So a join that is cut off at any point uses one up and leaves the client with the next, and no ticket
 * gives a later one away. Any thread may use this.
 */
public final class Tickets {
    private static final int KEY_SIZE = 16;
    private static final int PROOF_SIZE = 16;
    private static final int TICKET_SIZE = Long.BYTES + Integer.BYTES + PROOF_SIZE;

    private final long streamId;
    private final byte[] key;

    /** The number of the latest ticket that was issued, at the client, or redeemed, at the server. */
    private int latest;

    /** One ticket, and the answer by which a server shows that it has the key too. */
    public static final class Ticket {
        private final byte[] shown;
        private final byte[] answer;

        private Ticket(byte[] shown, byte[] answer) {
            this.shown = shown;
            this.answer = answer;
        }

        /** Returns the private data of a join. */
        public byte[] request(Hello hello) {
            return hello.with(Hello.JOIN).encodeWith(shown);
        }

        /** Returns the private data with which a server accepts that. */
        public byte[] answer(Hello hello) {
            return hello.with(Hello.JOIN).encodeWith(answer);
        }

        public boolean isAnsweredBy(byte[] data) {
            return MessageDigest.isEqual(answer, trailer(data, PROOF_SIZE));
        }
    }

    /** Makes the tickets of a new stream. */
    public Tickets() {
        this(
                Secrets.next(),
                ByteBuffer.allocate(KEY_SIZE)
                        .putLong(Secrets.next())
                        .putLong(Secrets.next())
                        .array());
    }

    private Tickets(long streamId, byte[] key) {
        this.streamId = streamId;
        this.key = key;
    }

    /** Reads what {@link #encode} has put after a server's hello. */
    public static Tickets decode(byte[] data) throws ProtocolException {
        if (data.length < Hello.SIZE + Long.BYTES + KEY_SIZE) {
            throw new ProtocolException("the peer's hello offers moves, and has only " + data.length + " bytes");
        }
        ByteBuffer in = ByteBuffer.wrap(trailer(data, Long.BYTES + KEY_SIZE));
        byte[] key = new byte[KEY_SIZE];
        in.get(Long.BYTES, key);
        return new Tickets(in.getLong(), key);
    }

    public byte[] encode() {
        return ByteBuffer.allocate(Long.BYTES + KEY_SIZE)
                .putLong(streamId)
                .put(key)
                .array();
    }

    public long streamId() {
        return streamId;
    }

    /** Returns the id of the stream that a join's private data names. */
    public static long streamIdIn(byte[] data) {
        return ByteBuffer.wrap(trailer(data, Long.BYTES)).getLong();
    }

    /** Returns the bytes after a hello. Those that are missing read as 0. */
    private static byte[] trailer(byte[] data, int size) {
        int start = Math.min(Hello.SIZE, data.length);
        return Arrays.copyOfRange(data, start, start + size);
    }

    /**
     * Returns a client's next ticket. It is good only where it is sent, so that a stranger who answers there can use it nowhere.
     *
     * @param entrance the address on the fabric that is dialled, or null for tcp
     */
    public synchronized Ticket issue(@Nullable InetSocketAddress entrance) {
        return derive(++latest, entrance);
    }

    /** Uses up the ticket in a join's private data, and all before it. Returns null, and changes nothing, if it is wrong or old. */
    public synchronized @Nullable Ticket redeem(byte[] data, @Nullable InetSocketAddress entrance) {
        byte[] shown = trailer(data, TICKET_SIZE);
        int number = ByteBuffer.wrap(shown).getInt(Long.BYTES);
        Ticket expected = derive(number, entrance);
        if (Integer.compareUnsigned(number, latest) <= 0 || !MessageDigest.isEqual(expected.shown, shown)) {
            return null;
        }
        latest = number;
        return expected;
    }

    private Ticket derive(int number, @Nullable InetSocketAddress entrance) {
        byte[] address = entrance == null ? new byte[0] : entrance.getAddress().getAddress();
        byte[] hash = sha256(ByteBuffer.allocate(KEY_SIZE + Integer.BYTES + Short.BYTES + address.length)
                .put(key)
                .putInt(number)
                .putShort((short) (entrance == null ? 0 : entrance.getPort()))
                .put(address)
                .array());
        return new Ticket(
                ByteBuffer.allocate(TICKET_SIZE)
                        .putLong(streamId)
                        .putInt(number)
                        .put(hash, 0, PROOF_SIZE)
                        .array(),
                Arrays.copyOfRange(hash, PROOF_SIZE, 2 * PROOF_SIZE));
    }

    private static byte[] sha256(byte[] input) {
        try {
            return MessageDigest.getInstance("SHA-256").digest(input);
        } catch (NoSuchAlgorithmException e) {
            throw new AssertionError("every Java runtime has SHA-256", e);
        }
    }
}
