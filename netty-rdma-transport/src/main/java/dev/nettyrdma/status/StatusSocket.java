package dev.nettyrdma.status;

import dev.nettyrdma.loop.HelperThreads;
import dev.nettyrdma.management.RdmaStatusMXBean;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.ObjectOutputStream;
import java.net.ConnectException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.Channels;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.DirectoryIteratorException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFileAttributes;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.ThreadLocalRandom;

/**
 * The Unix socket over which {@code netty-rdma status} reads the MXBean. JMX's own local connector would open a TCP port.
 * The socket is in a directory that only this user can enter. It writes one serialized {@link Snapshot} to whoever
 * connects, and reads nothing.
 */
public final class StatusSocket implements AutoCloseable {
    /** Like the JVM's own socket for tools, it is here whatever {@code java.io.tmpdir} says, so that it can be found. */
    public static final Path TEMPORARY = Path.of("/tmp");

    public static final String FILE = "status";

    private static final String PREFIX = ".netty-rdma-";
    private static final long RETRY_MILLIS = 1000;

    /** A directory whose socket does not answer is kept this long, because its maker may be about to bind. */
    private static final Duration STALE_AGE = Duration.ofMinutes(1);

    private final Path directory;
    private final ServerSocketChannel server;

    private StatusSocket(Path directory, ServerSocketChannel server) {
        this.directory = directory;
        this.server = server;
    }

    /** Returns how the directories of a process begin. The rest is random, since containers can share ids and this folder. */
    public static String prefixFor(long processId) {
        return PREFIX + processId + "-";
    }

    static StatusSocket open() throws IOException {
        String name = prefixFor(ProcessHandle.current().pid())
                + Long.toHexString(ThreadLocalRandom.current().nextLong());
        ServerSocketChannel server = ServerSocketChannel.open(StandardProtocolFamily.UNIX);
        StatusSocket socket = new StatusSocket(TEMPORARY.resolve(name), server);
        try {
            Files.createDirectory(
                    socket.directory,
                    PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
        } catch (IOException e) {
            server.close();
            throw e;
        }
        try {
            server.bind(UnixDomainSocketAddress.of(socket.directory.resolve(FILE)));
        } catch (IOException e) {
            socket.close();
            throw e;
        }
        return socket;
    }

    /** Answers clients until the socket is closed. */
    void serve(RdmaStatusMXBean status) throws InterruptedException {
        while (server.isOpen()) {
            try {
                SocketChannel client = server.accept();
                HelperThreads.EXECUTOR.execute(() -> answer(client, status));
            } catch (IOException e) {
                Thread.sleep(server.isOpen() ? RETRY_MILLIS : 0); // The process has no descriptor to spare.
            }
        }
    }

    private static void answer(SocketChannel client, RdmaStatusMXBean status) {
        try (client;
                ObjectOutputStream out =
                        new ObjectOutputStream(new BufferedOutputStream(Channels.newOutputStream(client)))) {
            out.writeObject(Snapshot.of(status));
        } catch (IOException e) {
            // The client has gone.
        }
    }

    /** Deletes the directories that this user's killed processes have left behind. */
    void deleteStaleDirectories() {
        try (DirectoryStream<Path> others = Files.newDirectoryStream(TEMPORARY, PREFIX + "*")) {
            for (Path other : others) {
                if (isStale(other)) {
                    delete(other);
                }
            }
        } catch (IOException | DirectoryIteratorException e) {
            // The next process tries again.
        }
    }

    /** Looks for the process first, since a connect makes a living one take a snapshot. */
    private boolean isStale(Path other) {
        try {
            PosixFileAttributes attributes =
                    Files.readAttributes(other, PosixFileAttributes.class, LinkOption.NOFOLLOW_LINKS);
            if (!attributes.isDirectory()
                    || !attributes.owner().equals(Files.getOwner(directory))
                    || attributes.lastModifiedTime().toInstant().plus(STALE_AGE).isAfter(Instant.now())
                    || Files.exists(Path.of(
                            "/proc",
                            other.getFileName()
                                    .toString()
                                    .substring(PREFIX.length())
                                    .split("-", -1)[0]))) {
                return false;
            }
            // The process may live in another PID namespace.
            SocketChannel.open(UnixDomainSocketAddress.of(other.resolve(FILE))).close();
            return false;
        } catch (ConnectException e) {
            return true;
        } catch (IOException e) {
            return false;
        }
    }

    private static void delete(Path directory) {
        directory.resolve(FILE).toFile().delete();
        directory.toFile().delete();
    }

    @Override
    public void close() {
        try {
            server.close();
        } catch (IOException e) {
            // Nothing was being written to it.
        }
        delete(directory);
    }
}
