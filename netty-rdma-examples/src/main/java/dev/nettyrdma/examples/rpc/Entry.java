package dev.nettyrdma.examples.rpc;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.grpc.MethodDescriptor;
import java.io.ByteArrayInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;

/** A key and its value: the one message type of the {@link Store}. It is sent as the key's length, the key, the value. */
@SuppressWarnings("ArrayRecordComponent")
public record Entry(String key, byte[] value) {
    static final MethodDescriptor.Marshaller<Entry> MARSHALLER = new MethodDescriptor.Marshaller<>() {
        @Override
        public InputStream stream(Entry entry) {
            byte[] key = entry.key.getBytes(UTF_8);
            return new ByteArrayInputStream(ByteBuffer.allocate(Integer.BYTES + key.length + entry.value.length)
                    .putInt(key.length)
                    .put(key)
                    .put(entry.value)
                    .array());
        }

        @Override
        public Entry parse(InputStream stream) {
            try {
                DataInputStream in = new DataInputStream(stream);
                String key = new String(in.readNBytes(in.readInt()), UTF_8);
                return new Entry(key, in.readNBytes(in.available()));
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }
    };

    public static Entry of(String key, String value) {
        return new Entry(key, value.getBytes(UTF_8));
    }

    /** Returns {@code key=value}, with control characters masked so that what a peer sent is safe to print. */
    @Override
    public String toString() {
        return (key + "=" + new String(value, UTF_8)).replaceAll("\\p{Cc}", "?");
    }
}
