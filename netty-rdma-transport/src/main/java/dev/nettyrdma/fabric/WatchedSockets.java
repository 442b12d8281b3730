package dev.nettyrdma.fabric;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.nettyrdma.bindings.Libc;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;

/**
 * The sockets that a queue of the tcp provider is watching. libfabric has no call for them, but the queue's wait
 * descriptor is an epoll set, whose members the kernel lists. The lists stay open, because they matter most when no
 * descriptor is left to open them with.
 */
public final class WatchedSockets implements AutoCloseable {
    private static final Pattern MEMBER = Pattern.compile("tfd: *(\\d+) .* ino:(\\w+)");

    private final List<RandomAccessFile> sets = new ArrayList<>();

    /** Without {@code /proc} this finds none. */
    public WatchedSockets(Queue queue) {
        open(queue.fileDescriptor());
    }

    private void open(int descriptor) {
        try {
            sets.add(new RandomAccessFile("/proc/self/fdinfo/" + descriptor, "r"));
            List<ProviderSocket> members = members(sets.getLast());
            if (members.isEmpty()) {
                sets.removeLast().close();
            }
            members.forEach(member -> open(member.descriptor())); // On 2.6 the sets are nested.
        } catch (IOException e) {
            // The provider is left to its own devices.
        }
    }

    /** Returns the IP sockets among the members. */
    public List<ProviderSocket> list() {
        return sets.stream()
                .flatMap(set -> members(set).stream())
                .filter(member ->
                        SocketAddresses.query((struct, length) -> Libc.getsockname(member.descriptor(), struct, length))
                                != null)
                .toList();
    }

    private static List<ProviderSocket> members(RandomAccessFile set) {
        ByteArrayOutputStream text = new ByteArrayOutputStream();
        byte[] buffer = new byte[4096];
        try {
            set.seek(0);
            for (int count = set.read(buffer); count > 0; count = set.read(buffer)) {
                text.write(buffer, 0, count);
            }
        } catch (IOException e) {
            return List.of();
        }
        return MEMBER.matcher(text.toString(US_ASCII))
                .results()
                .map((MatchResult member) -> new ProviderSocket(Integer.parseInt(member.group(1)), member.group(2)))
                .toList();
    }

    @Override
    public void close() {
        for (RandomAccessFile set : sets) {
            try {
                set.close();
            } catch (IOException e) {
                // Nothing was written.
            }
        }
    }
}
