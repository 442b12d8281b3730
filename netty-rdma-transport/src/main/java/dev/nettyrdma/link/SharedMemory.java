package dev.nettyrdma.link;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.nettyrdma.fabric.Info;
import dev.nettyrdma.fabric.Library;
import dev.nettyrdma.fabric.ShmFile;
import dev.nettyrdma.fabric.ShmSignals;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.net.SocketException;
import java.nio.file.DirectoryIteratorException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The files in {@code /dev/shm} that one shm endpoint uses: its own, and its peers'. */
final class SharedMemory {
    private static final Path DIRECTORY = Path.of("/dev/shm");
    private static final String PREFIX = "netty-rdma-";
    private static final Pattern NAME = Pattern.compile(PREFIX + "[0-9a-f]{32}\\x00");
    private static final long FILE_BYTES = 16 << 20;
    /** Between its creation and its owner's lock, a file looks ownerless. */
    private static final Duration STALE_AGE = Duration.ofMinutes(1);

    private static final Executor LATER =
            CompletableFuture.delayedExecutor(200, TimeUnit.MILLISECONDS, Helpers.EXECUTOR);

    /** This process's endpoints by name. Its lock guards the holders too. */
    private static final Map<String, SharedMemory> OWN = new HashMap<>();

    private static boolean exiting;

    private final String name;
    private final ShmFile file;
    private final Runnable closeEndpoint;
    /** A peer in this process uses the owner's mapping, so it keeps the owner's endpoint open. */
    private final List<SharedMemory> held = new ArrayList<>();

    private final List<ShmFile> watched = new CopyOnWriteArrayList<>();
    private int holders = 1;
    private boolean watching;
    private volatile boolean closed;

    /** Takes over the file that libfabric has just made, and the closing of its endpoint. */
    SharedMemory(String name, Runnable closeEndpoint) throws IOException {
        this.name = name;
        this.closeEndpoint = closeEndpoint;
        synchronized (OWN) {
            if (exiting) {
                throw new IOException("the JVM is exiting");
            }
            file = ShmFile.open(DIRECTORY.resolve(name));
            file.own();
            OWN.put(name, this);
        }
    }

    /** Once for the process, before its first endpoint. This blocks. */
    static void prepare(Info template) throws IOException {
        try (Info info = template.copy()) {
            OpenFiles.withSpare(() -> {
                ShmSignals.disarm(info.sourceName(newName()));
                return info;
            });
        }
        try {
            Runtime.getRuntime().addShutdownHook(new Thread(SharedMemory::deleteOwn, "rdma-shm-cleanup"));
        } catch (IllegalStateException e) {
            deleteOwn();
        }
        deleteStale();
    }

    private static void deleteOwn() {
        synchronized (OWN) {
            exiting = true;
            OWN.values().forEach(own -> own.file.delete());
        }
    }

    /** Deletes what killed processes have left. */
    private static void deleteStale() {
        try (DirectoryStream<Path> files = Files.newDirectoryStream(DIRECTORY, PREFIX + "*")) {
            for (Path path : files) {
                try (ShmFile stale = ShmFile.open(path)) {
                    if (Files.getLastModifiedTime(path)
                                    .toInstant()
                                    .plus(STALE_AGE)
                                    .isBefore(Instant.now())
                            && stale.isOwnerless()) {
                        stale.delete();
                    }
                } catch (IOException e) {
                    // It is another user's, or has just gone.
                }
            }
        } catch (IOException | DirectoryIteratorException e) {
            // The endpoint will say what is wrong with the directory.
        }
    }

    private static String randomName() {
        return PREFIX
                + HexFormat.of().toHexDigits(Secrets.next())
                + HexFormat.of().toHexDigits(Secrets.next());
    }

    /** Returns a name for an endpoint. Nobody can guess it, so a peer that can see its file shares this directory. */
    static String newName() throws IOException {
        // The file is sparse, and touching a page that there is no room for is a SIGBUS.
        if (DIRECTORY.toFile().getUsableSpace() < FILE_BYTES) {
            throw new SocketException(DIRECTORY + " has less than 16 MiB free; enlarge it (docker run --shm-size)");
        }
        tryOutAFile();
        return randomName();
    }

    /** libfabric 2.6 crashes if it cannot make an endpoint's file. */
    private static void tryOutAFile() throws IOException {
        Path path = DIRECTORY.resolve(randomName());
        try (RandomAccessFile trial = new RandomAccessFile(path.toFile(), "rw")) {
            Files.delete(path);
            trial.setLength(FILE_BYTES);
        } catch (IOException e) {
            throw new SocketException(
                    "cannot make a file of 16 MiB: " + e.getMessage() + "; make " + DIRECTORY
                            + " writable, and check ulimit -f",
                    e);
        }
    }

    /** Returns why a peer's endpoint cannot be used from here, or null if it can. */
    static @Nullable String obstacleTo(byte[] peerName, int version) {
        if (version != Library.versionCode()) {
            return "the peer has another libfabric version, whose shm files differ";
        }
        if (!NAME.matcher(new String(peerName, US_ASCII)).matches() || !exists(peerName)) {
            return "the peer's shm file is not in this " + DIRECTORY;
        }
        try {
            // Root could open the peer's file, but the peer could not open root's.
            return Files.getAttribute(pathOf(peerName), "unix:uid", LinkOption.NOFOLLOW_LINKS)
                            .equals(ShmFile.userId())
                    ? null
                    : "the peer runs as another user";
        } catch (IOException e) {
            return "cannot look at the peer's shm file: " + e;
        }
    }

    static boolean exists(byte[] peerName) {
        return Files.isRegularFile(pathOf(peerName), LinkOption.NOFOLLOW_LINKS);
    }

    private static Path pathOf(byte[] peerName) {
        return DIRECTORY.resolve(new String(peerName, 0, peerName.length - 1, US_ASCII));
    }

    /** Precedes the first use of a peer that {@link #obstacleTo} has passed. */
    void attach(byte[] peerName) throws IOException {
        Path path = pathOf(peerName);
        synchronized (OWN) {
            SharedMemory local = OWN.get(path.getFileName().toString());
            if (local != null) {
                local.holders++;
                held.add(local);
                return;
            }
            watched.add(ShmFile.open(path));
            if (!watching) {
                watching = true;
                holders++;
                LATER.execute(this::watch);
            }
        }
    }

    /** Tidies up after peers that have died. The loop cannot: it may be spinning on a lock that they held. */
    private void watch() {
        for (ShmFile peer : List.copyOf(watched)) {
            if (peer.isOwnerless()) {
                peer.delete();
                peer.freeAbandonedLock();
                file.freeAbandonedLock();
            } else if (!closed) {
                continue;
            }
            watched.remove(peer);
            peer.close();
        }
        synchronized (OWN) {
            watching = !watched.isEmpty();
            if (watching) {
                LATER.execute(this::watch);
            } else {
                letGo();
            }
        }
    }

    /** The owner makes no more calls on its endpoint. */
    void close() {
        closed = true;
        file.delete();
        synchronized (OWN) {
            held.forEach(SharedMemory::letGo);
            letGo();
        }
    }

    private void letGo() {
        if (--holders == 0) {
            OWN.remove(name);
            closeEndpoint.run();
            file.close();
        }
    }
}
