package dev.nettyrdma.agent;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.lang.classfile.constantpool.PoolEntry;

/**
 * Makes a class refer to a relocated Netty. Every name in a class file is text in its constant pool, and nothing refers to
 * that by offset, so only those texts change. The JDK's class-file API would have to rebuild every method.
 */
final class Relocation {
    private static final String ORIGINAL = "io.netty.";
    private static final int POOL_COUNT_OFFSET = 8;

    private Relocation() {}

    /**
     * Returns the relocated class file.
     *
     * @param netty what is to stand for {@code io.netty.}
     */
    static byte[] apply(byte[] classFile, String netty) throws IOException {
        if (netty.equals(ORIGINAL)) {
            return classFile;
        }
        String from = ORIGINAL.replace('.', '/');
        String to = netty.replace('.', '/');
        DataInputStream in = new DataInputStream(new ByteArrayInputStream(classFile));
        ByteArrayOutputStream relocated = new ByteArrayOutputStream(2 * classFile.length);
        DataOutputStream out = new DataOutputStream(relocated);
        out.write(in.readNBytes(POOL_COUNT_OFFSET));
        int count = in.readUnsignedShort();
        out.writeShort(count);
        for (int index = 1; index < count; index++) {
            int tag = in.readUnsignedByte();
            out.writeByte(tag);
            switch (tag) {
                case PoolEntry.TAG_UTF8 -> out.writeUTF(in.readUTF().replace(from, to));
                case PoolEntry.TAG_CLASS, PoolEntry.TAG_STRING, PoolEntry.TAG_METHOD_TYPE ->
                    out.write(in.readNBytes(2));
                case PoolEntry.TAG_METHOD_HANDLE -> out.write(in.readNBytes(3));
                case PoolEntry.TAG_LONG, PoolEntry.TAG_DOUBLE -> {
                    out.write(in.readNBytes(8));
                    index++; // These take two places.
                }
                default -> out.write(in.readNBytes(4));
            }
        }
        in.transferTo(out);
        return relocated.toByteArray();
    }
}
