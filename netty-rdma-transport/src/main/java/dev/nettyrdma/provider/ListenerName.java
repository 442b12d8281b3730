package dev.nettyrdma.provider;

import dev.nettyrdma.fabric.ShmFile;
import java.io.IOException;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.PosixFilePermission;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.HexFormat;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/**
 * A file by which a client finds out that the listener on some address and port of this host takes {@code shm}, and at
 * which loopback port. Asking at the port itself would send our bytes to what may be a stock server.
 *
 * <p>The files are in a directory that only their user can enter. The listener holds a lock on its file, so that one
 * which a killed process has left behind is not believed. {@code docs/protocol.md} gives the format.
 */
public final class ListenerName implements AutoCloseable {
    private static final Set<PosixFilePermission> PRIVATE = PosixFilePermissions.fromString("rwx------");

    private final Path path;
    private final ShmFile file;
    private final Object identity;

    private ListenerName(Path path, ShmFile file, Object identity) {
        this.path = path;
        this.file = file;
        this.identity = identity;
    }

    private static Path directory() {
        return ShmDirectory.pathOf("netty-rdma." + ShmFile.userId());
    }

    /** Makes the directory if need be, and deletes the names of dead processes. An error gives the remedy. */
    public static void prepareDirectory() throws IOException {
        Path directory = directory();
        try {
            Files.createDirectory(directory, PosixFilePermissions.asFileAttribute(PRIVATE));
        } catch (FileAlreadyExistsException e) {
            // It is checked below.
        } catch (IOException e) {
            throw new SocketException("cannot make " + directory + "; make its parent writable", e);
        }
        if (!isPrivate(directory)) {
            throw new SocketException(directory + " is not a directory that only this user can enter; delete it");
        }
        ShmDirectory.deleteStaleFiles(directory, "*");
    }

    private static boolean isPrivate(Path directory) throws IOException {
        Map<String, Object> attributes =
                Files.readAttributes(directory, "unix:uid,permissions,isDirectory", LinkOption.NOFOLLOW_LINKS);
        return attributes.equals(Map.of("uid", ShmFile.userId(), "permissions", PRIVATE, "isDirectory", true));
    }

    /** Names the network namespace too, since containers can share the directory and each have the same address. */
    private static Path pathOf(InetAddress address, int port) throws IOException {
        String namespace =
                Files.readSymbolicLink(Path.of("/proc/self/ns/net")).toString().replaceAll("\\D", "");
        return directory().resolve(namespace + "-" + HexFormat.of().formatHex(address.getAddress()) + "-" + port);
    }

    /** Says that the listener on this address takes its requests at another port. This replaces any earlier name. */
    public static ListenerName publish(InetSocketAddress listener, int loopbackPort) throws IOException {
        Path path = pathOf(listener.getAddress(), listener.getPort());
        Path draft = path.resolveSibling(
                "draft-" + Long.toHexString(ThreadLocalRandom.current().nextLong()));
        ShmFile file = null;
        try {
            file = ShmFile.open(Files.writeString(draft, loopbackPort + "\n"));
            file.own();
            Object identity = identityOf(draft);
            Files.move(draft, path, StandardCopyOption.ATOMIC_MOVE);
            return new ListenerName(path, file, identity);
        } catch (IOException e) {
            if (file != null) {
                file.close();
            }
            Files.deleteIfExists(draft);
            throw e;
        }
    }

    private static Object identityOf(Path path) throws IOException {
        return Files.getAttribute(path, "unix:ino");
    }

    /**
     * Returns where the listener that a connect to this address would reach takes its requests, or null if no living
     * listener of this user's has said.
     */
    public static @Nullable InetSocketAddress find(InetSocketAddress remote) {
        InetAddress address = remote.getAddress();
        try {
            if (!directory().toFile().exists() || !isPrivate(directory())) {
                return null;
            }
            int port = read(pathOf(address, remote.getPort()));
            if (port == 0) {
                port = read(pathOf(wildcardLike(address), remote.getPort()));
                if (port == 0 || !(address.isLoopbackAddress() || NetworkInterface.getByInetAddress(address) != null)) {
                    return null;
                }
            }
            return new InetSocketAddress(loopbackLike(address), port);
        } catch (IOException | IllegalArgumentException e) {
            return null; // The listener is just closing, or the file is damaged.
        }
    }

    /** Returns the port in a file whose owner lives, or else 0. */
    private static int read(Path path) throws IOException {
        if (!path.toFile().exists()) {
            return 0;
        }
        try (ShmFile name = ShmFile.open(path)) {
            return name.isOwnerless() ? 0 : Integer.parseInt(name.readText().strip());
        }
    }

    public static InetAddress wildcardLike(InetAddress address) {
        return InetAddress.ofLiteral(address instanceof Inet6Address ? "::" : "0.0.0.0");
    }

    public static InetAddress loopbackLike(InetAddress address) {
        return InetAddress.ofLiteral(address instanceof Inet6Address ? "::1" : "127.0.0.1");
    }

    /** Tells whether clients find no name, because this one has been deleted or the one that replaced it has gone too. */
    public boolean isMissing() {
        return !path.toFile().exists();
    }

    /** Takes the name back, unless another listener that shares the port has replaced it. */
    @Override
    public void close() {
        try {
            if (identityOf(path).equals(identity)) {
                Files.delete(path);
            }
        } catch (IOException e) {
            // It has gone already.
        }
        file.close();
    }
}
