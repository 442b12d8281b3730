package dev.nettyrdma;

import dev.nettyrdma.rma.Region;
import io.netty.buffer.ByteBuf;
import org.jspecify.annotations.Nullable;

/**
 * What a peer needs to read or write an {@link RdmaRegion} over one channel. Send it in a message of your own. It is a
 * secret, and {@link #toString} leaves the key out.
 */
public final class RdmaRemoteRegion {
    /** The bytes that {@link #encode} writes. */
    public static final int ENCODED_LENGTH = 34;

    private static final int FORMAT = 1;
    private static final int READABLE = 1;
    private static final int WRITABLE = 2;

    private final Region.Key key;

    RdmaRemoteRegion(Region.Key key) {
        this.key = key;
    }

    /**
     * Reads what {@link #encode} wrote.
     *
     * @throws IllegalArgumentException if the bytes are too few or are something else; none is consumed then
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

    /** Appends this to a buffer, and returns the buffer. */
    public ByteBuf encode(ByteBuf out) {
        return out.writeByte(FORMAT)
                .writeByte((key.readable() ? READABLE : 0) | (key.writable() ? WRITABLE : 0))
                .writeLong(key.grant())
                .writeLong(key.address())
                .writeLong(key.length())
                .writeLong(key.key());
    }

    /** Returns the size in bytes. */
    public long length() {
        return key.length();
    }

    /** Tells whether {@link RdmaChannel#readRemote} is allowed. */
    public boolean isReadable() {
        return key.readable();
    }

    /** Tells whether {@link RdmaChannel#writeRemote} is allowed. */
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
