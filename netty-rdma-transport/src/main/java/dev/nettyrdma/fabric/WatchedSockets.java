package dev.nettyrdma.fabric;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;

/**
 * Finds the kernel sockets behind a queue of the tcp provider, so that stalled handshakes can be ended.
 *
 * <p>libfabric has no call for that. But the queue's wait descriptor is an epoll set, whose members the kernel lists in
 * {@code /proc/self/fdinfo}. Those files are kept open, because they are needed most when no file descriptor is left to
 * open them with.
 */
public final class WatchedSockets implements AutoCloseable {
    private static final Pattern MEMBER = Pattern.compile("tfd: *(\\d+) .*? ino:(\\p{XDigit}+)");

    private final List<RandomAccessFile> fdinfoFiles = new ArrayList<>();
    private final byte[] buffer = new byte[4096];

    /** Opens the lists of the queue's epoll sets. Without {@code /proc}, no sockets will be found. */
    public WatchedSockets(Queue queue) {
        open(queue.fileDescriptor());
    }

    private void open(int descriptor) {
        try {
            fdinfoFiles.add(new RandomAccessFile("/proc/self/fdinfo/" + descriptor, "r"));
            List<ProviderSocket> members = members(fdinfoFiles.getLast());
            if (members.isEmpty()) {
                fdinfoFiles.removeLast().close();
            }
            members.forEach(member -> open(member.descriptor())); // On 2.6 the sets are nested.
        } catch (IOException e) {
            // The list cannot be read, so this set's sockets are not reported.
        }
    }

    /** Returns the members in a new set. Besides IP sockets they include the provider's signals and inner sets. */
    public Set<ProviderSocket> list() {
        Set<ProviderSocket> all = new LinkedHashSet<>();
        fdinfoFiles.forEach(fdinfo -> all.addAll(members(fdinfo)));
        return all;
    }

    private List<ProviderSocket> members(RandomAccessFile fdinfo) {
        ByteArrayOutputStream text = new ByteArrayOutputStream();
        try {
            fdinfo.seek(0);
            for (int count = fdinfo.read(buffer); count > 0; count = fdinfo.read(buffer)) {
                text.write(buffer, 0, count);
            }
        } catch (IOException e) {
            return List.of();
        }
        return MEMBER.matcher(text.toString(US_ASCII))
                .results()
                .map((MatchResult member) -> new ProviderSocket(
                        Integer.parseInt(member.group(1)), Long.parseUnsignedLong(member.group(2), 16)))
                .toList();
    }

    @Override
    public void close() {
        for (RandomAccessFile fdinfo : fdinfoFiles) {
            try {
                fdinfo.close();
            } catch (IOException e) {
                // The file was only read, so a failed close loses nothing.
            }
        }
    }
}
