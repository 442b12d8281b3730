package dev.nettyrdma;

import dev.nettyrdma.rma.Region;
import io.netty.buffer.ByteBuf;
import org.jspecify.annotations.Nullable;

/**
 * The descriptor with which a peer reads or writes an {@link RdmaRegion} over one channel. The region's owner gets it
 * from {@link RdmaChannel#expose}, and sends it in a message of its own. The peer then uses it like this:
 *
 * {@snippet class = "dev.nettyrdma.Snippets" region = "remote-region"}
 *
 * <p>It holds the region's key and is therefore a secret, which {@link #toString} leaves out. An instance is immutable,
 * and any thread may use it.
 */
public final class RdmaRemoteRegion {
    /** The number of bytes that {@link #encode} writes and {@link #decode} reads. */
    public static final int ENCODED_LENGTH = 34;

    private static final int FORMAT = 1;
    private static final int READABLE = 1;
    private static final int WRITABLE = 2;

    private final Region.Key key;

    RdmaRemoteRegion(Region.Key key) {
        this.key = key;
    }

    /**
     * Reads a descriptor that {@link #encode} wrote.
     *
     * @param in the buffer to read {@link #ENCODED_LENGTH} bytes from
     * @return the descriptor
     * @throws IllegalArgumentException if the bytes are too few or are not a descriptor, in which case none is consumed
     */
    public static RdmaRemoteRegion decode(ByteBuf in) {
        if (in.readableBytes() < ENCODED_LENGTH) {
            throw new IllegalArgumentException(
                    "a remote region takes " + ENCODED_LENGTH + " bytes, and there are " + in.readableBytes());
        }
        ByteBuf bytes = in.slice();
        int format = bytes.readUnsignedByte();
        int rights = bytes.readUnsignedByte();
        Region.Key key = new Region.Key(
                bytes.readLong(),
                bytes.readLong(),
                bytes.readLong(),
                bytes.readLong(),
                (rights & READABLE) != 0,
                (rights & WRITABLE) != 0);
        if (format != FORMAT || rights == 0 || rights > (READABLE | WRITABLE) || key.length() < 1) {
            throw new IllegalArgumentException("these bytes are not a remote region of format " + FORMAT);
        }
        in.skipBytes(ENCODED_LENGTH);
        return new RdmaRemoteRegion(key);
    }

    /**
     * Appends this descriptor to a buffer.
     *
     * @param out the buffer to write {@link #ENCODED_LENGTH} bytes to
     * @return that buffer
     * @throws IndexOutOfBoundsException if the buffer cannot grow to hold them
     */
    public ByteBuf encode(ByteBuf out) {
        return out.writeByte(FORMAT)
                .writeByte((key.readable() ? READABLE : 0) | (key.writable() ? WRITABLE : 0))
                .writeLong(key.grant())
                .writeLong(key.address())
                .writeLong(key.length())
                .writeLong(key.key());
    }

    /** {@return the region's size in bytes} */
    public long length() {
        return key.length();
    }

    /** {@return whether {@link RdmaChannel#readRemote} is allowed} */
    public boolean isReadable() {
        return key.readable();
    }

    /** {@return whether {@link RdmaChannel#writeRemote} is allowed} */
    public boolean isWritable() {
        return key.writable();
    }

    Region.Key key() {
        return key;
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof RdmaRemoteRegion region && key.equals(region.key);
    }

    @Override
    public int hashCode() {
        return Long.hashCode(key.grant());
    }

    @Override
    public String toString() {
        return "RdmaRemoteRegion(" + length() + " bytes" + (isReadable() ? ", readable" : "")
                + (isWritable() ? ", writable" : "") + ")";
    }
}
