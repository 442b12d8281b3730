package dev.nettyrdma.provider;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.nettyrdma.fabric.Secrets;
import dev.nettyrdma.fabric.ShmFile;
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
import java.util.HexFormat;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Names, checks and cleans up the files in {@code /dev/shm}. Each {@code shm} endpoint has one. */
final class ShmDirectory {
    private static final Path DIRECTORY = Path.of("/dev/shm");
    private static final String PREFIX = "netty-rdma-";
    private static final Pattern NAME = Pattern.compile(PREFIX + "[0-9a-f]{32}\\x00");
    private static final long FILE_BYTES = 16 << 20;

    /** A file that has never had an owner is kept this long, because its maker may be about to lock it. */
    private static final Duration STALE_AGE = Duration.ofMinutes(1);

    private ShmDirectory() {}

    /** Deletes the files that killed processes have left behind. */
    static void deleteStaleFiles() {
        deleteStaleFiles(DIRECTORY, PREFIX + "*");
    }

    static void deleteStaleFiles(Path directory, String glob) {
        try (DirectoryStream<Path> files = Files.newDirectoryStream(directory, glob)) {
            for (Path path : files) {
                try (ShmFile stale = ShmFile.open(path)) {
                    if ((stale.hasHadOwner() || isOld(path)) && stale.isOwnerless()) {
                        stale.delete();
                    }
                } catch (IOException e) {
                    // It is another user's, or has just gone.
                }
            }
        } catch (IOException | DirectoryIteratorException e) {
            // Opening an endpoint will report what is wrong with the directory.
        }
    }

    private static boolean isOld(Path path) throws IOException {
        return Files.getLastModifiedTime(path).toInstant().plus(STALE_AGE).isBefore(Instant.now());
    }

    private static String randomName() {
        return PREFIX
                + HexFormat.of().toHexDigits(Secrets.next())
                + HexFormat.of().toHexDigits(Secrets.next());
    }

    /**
     * Returns a name for a new endpoint, after checking that its file can be made. The name cannot be guessed, so a
     * peer that finds a file of that name must share this directory.
     */
    static String newName() throws IOException {
        // The file is sparse, and touching a page that there is no room for is a SIGBUS.
        if (DIRECTORY.toFile().getUsableSpace() < FILE_BYTES) {
            throw new SocketException(DIRECTORY + " has less than 16 MiB free; enlarge it (docker run --shm-size)");
        }
        checkFileCanBeMade();
        return randomName();
    }

    /** Makes and deletes a trial file, because libfabric 2.6 crashes if it cannot make an endpoint's file. */
    private static void checkFileCanBeMade() throws IOException {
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
    static @Nullable String whyUnusable(byte[] peerName) {
        if (!NAME.matcher(new String(peerName, US_ASCII)).matches() || !exists(peerName)) {
            return "the peer's shm file is not in this " + DIRECTORY;
        }
        try {
            // Compare the owners, since access must work both ways: root can open a user's file, but not vice versa.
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

    /** Returns the file of an endpoint whose name, as libfabric gives it, ends in a NUL. */
    static Path pathOf(byte[] peerName) {
        return DIRECTORY.resolve(new String(peerName, 0, peerName.length - 1, US_ASCII));
    }

    static Path pathOf(String name) {
        return DIRECTORY.resolve(name);
    }
}
