package dev.nettyrdma.stream;

import io.netty.buffer.ByteBuf;
import java.net.ProtocolException;

/**
 * A control message about one-sided access. It is the whole payload of a frame with {@link Frame#NOTE}, and so keeps
 * its order with the stream's bytes.
 *
 * @param grant the number that the region's owner gave the grant
 * @param offset where the written range starts, for {@link Type#WRITTEN}
 * @param length the length of that range
 * @param value for {@link Type#WRITTEN}, the application's value; for {@link Type#REVOKE}, a random challenge that
 *     {@link Type#RELEASED} must repeat
 */
public record Note(Type type, long grant, long offset, int length, long value) {
    static final int SIZE = 32;

    /** What a note says. */
    public enum Type {
        /** The owner allows the peer to access a region. */
        GRANT(1),
        /** The owner asks the peer to stop accessing it. */
        REVOKE(2),
        /** The peer answers a {@link #REVOKE}: its operations on the region have completed. */
        RELEASED(3),
        /** The peer has posted writes to a range, and wants the owner's application to be told. This is a notice. */
        WRITTEN(4);

        private final int code;

        Type(int code) {
            this.code = code;
        }
    }

    public Note(Type type, long grant, long value) {
        this(type, grant, 0, 0, value);
    }

    static Note read(ByteBuf frame, int length) throws ProtocolException {
        if (length != SIZE) {
            throw new ProtocolException("the peer sent a note of " + length + " bytes");
        }
        int code = frame.readerIndex(Frame.HEADER_SIZE).readInt();
        int rangeLength = frame.readInt();
        for (Type type : Type.values()) {
            if (type.code == code) {
                return new Note(type, frame.readLong(), frame.readLong(), rangeLength, frame.readLong());
            }
        }
        throw new ProtocolException("the peer sent a note of unknown type " + Integer.toUnsignedString(code));
    }

    void write(ByteBuf frame) {
        frame.writeInt(type.code)
                .writeInt(length)
                .writeLong(grant)
                .writeLong(offset)
                .writeLong(value);
    }

    /**
     * Returns how much byte credit this note needs. Only a notice needs any, because it waits in the {@link Inbox} for
     * the reader, while the others are handled on arrival.
     */
    int cost() {
        return type == Type.WRITTEN ? SIZE : 0;
    }
}
