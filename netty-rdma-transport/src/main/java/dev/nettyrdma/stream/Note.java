package dev.nettyrdma.stream;

import io.netty.buffer.ByteBuf;
import java.net.ProtocolException;

/**
 * A message about one-sided access, which travels between a stream's bytes.
 *
 * @param region the owner's number for the region
 * @param value the application's notice, or what ties a {@link Type#RELEASED} to its {@link Type#REVOKE}
 */
public record Note(Type type, long region, long offset, int length, long value) {
    static final int SIZE = 32;

    /** What a note says. */
    public enum Type {
        /** You may use this region. */
        GRANT(1),
        /** Stop using it. */
        REVOKE(2),
        /** I have stopped. */
        RELEASED(3),
        /** I have written this range, and want the application told. */
        WRITTEN(4);

        private final int code;

        Type(int code) {
            this.code = code;
        }
    }

    public Note(Type type, long region, long value) {
        this(type, region, 0, 0, value);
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
                .writeLong(region)
                .writeLong(offset)
                .writeLong(value);
    }

    /** Returns how much of the byte window this takes: only a notice waits for the reader. */
    int cost() {
        return type == Type.WRITTEN ? SIZE : 0;
    }
}
