package dev.nettyrdma.examples.status;

import static java.util.Objects.requireNonNull;

import dev.nettyrdma.status.Snapshot;
import dev.nettyrdma.status.StatusSocket;
import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.ObjectInputFilter;
import java.io.ObjectInputStream;
import java.net.SocketException;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.Channels;
import java.nio.channels.SocketChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.stream.Collectors;

/** Finds a process's {@link StatusSocket}, also inside a container, and reads from it. */
final class StatusReader {
    private static final int TIMEOUT_SECONDS = 20;

    /** The records and what they hold. The process may be another user's, so nothing else is made from its bytes. */
    private static final ObjectInputFilter FILTER = ObjectInputFilter.Config.createFilter(
            "maxdepth=8;maxarray=10000000;" + Snapshot.class.getName()
                    + ";dev.nettyrdma.management.*;java.util.CollSer;java.util.ImmutableCollections$*;java.lang.Object;java.lang.String;!*");

    private StatusReader() {}

    /** Returns the process's status, or throws an exception whose message gives the cause and the remedy. */
    static Snapshot read(int processId) throws IOException, InterruptedException {
        FutureTask<Snapshot> reading = new FutureTask<>(() -> readNow(processId));
        Thread.ofPlatform().daemon().start(reading);
        try {
            return reading.get(TIMEOUT_SECONDS, TimeUnit.SECONDS);
        } catch (TimeoutException e) {
            throw new IOException(
                    "process " + processId + " has not answered in " + TIMEOUT_SECONDS
                            + " s; check that it is not stopped or out of descriptors",
                    e);
        } catch (ExecutionException e) {
            throw e.getCause() instanceof IOException failure ? failure : new IOException(e.getCause());
        }
    }

    private static Snapshot readNow(int processId) throws IOException, ClassNotFoundException {
        Path process = Path.of("/proc", String.valueOf(processId));
        for (Path directory : directoriesOf(process, processId)) {
            SocketChannel socket;
            try {
                socket = SocketChannel.open(UnixDomainSocketAddress.of(directory.resolve(StatusSocket.FILE)));
            } catch (SocketException e) {
                continue; // A killed process with the same id has left it.
            }
            try (socket;
                    ObjectInputStream in =
                            new ObjectInputStream(new BufferedInputStream(Channels.newInputStream(socket)))) {
                in.setObjectInputFilter(FILTER);
                return (Snapshot) in.readObject();
            } catch (IOException e) {
                throw new IOException("cannot read from process " + processId + ", which may have just ended: " + e, e);
            }
        }
        throw new IOException("process " + processId + " has no event loop of netty-rdma's, or cannot write to its "
                + StatusSocket.TEMPORARY
                + "; under the agent, its first line on standard error says whether that is on");
    }

    /** Returns the directories that the process's own user has made for its id, as the process itself sees that. */
    private static List<Path> directoriesOf(Path process, int processId) throws IOException {
        try {
            Map<String, String> status =
                    Files.readAllLines(process.resolve("status"), StandardCharsets.ISO_8859_1).stream()
                            .map(line -> line.split(":", 2))
                            .filter(field -> field.length == 2)
                            .collect(Collectors.toMap(
                                    field -> field[0], field -> field[1].strip(), (first, second) -> first));
            String ownId = List.of(status.getOrDefault("NSpid", String.valueOf(processId))
                            .split("\\s+", -1))
                    .getLast();
            int user =
                    Integer.parseUnsignedInt(requireNonNull(status.get("Uid")).split("\\s+", -1)[1]);
            Path temporary = process.resolve("root" + StatusSocket.TEMPORARY);
            // The kernel hides the root of a JVM that has capabilities, such as CAP_IPC_LOCK, even from its own user.
            boolean isHidden = !Files.isDirectory(temporary);
            List<Path> found = new ArrayList<>();
            try (DirectoryStream<Path> directories = Files.newDirectoryStream(
                    isHidden ? StatusSocket.TEMPORARY : temporary,
                    StatusSocket.prefixFor(Long.parseLong(ownId)) + "*")) {
                for (Path directory : directories) {
                    if (Files.getAttribute(directory, "unix:uid", LinkOption.NOFOLLOW_LINKS)
                                    .equals(user)
                            && Files.isExecutable(directory)) {
                        found.add(directory);
                    }
                }
            }
            if (isHidden && found.isEmpty()) {
                throw new IOException(
                        "process " + processId + " is another user's, or is ending; run this as its user, or as root");
            }
            return found;
        } catch (NoSuchFileException e) {
            throw new IOException("there is no process " + processId + "; jps and pgrep list the JVMs", e);
        }
    }
}
