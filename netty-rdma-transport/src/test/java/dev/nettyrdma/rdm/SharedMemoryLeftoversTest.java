package dev.nettyrdma.rdm;

import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.RdmaConfig;
import dev.nettyrdma.bindings.Libc;
import dev.nettyrdma.fabric.Library;
import dev.nettyrdma.testing.Await;
import dev.nettyrdma.testing.Echo;
import dev.nettyrdma.testing.Environment;
import dev.nettyrdma.testing.Jvm;
import dev.nettyrdma.testing.Rig;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** What a killed process leaves behind on shm must be cleared away, and nothing that belongs to a living one. */
@Tag("slow")
class SharedMemoryLeftoversTest {
    /** Connects to the server at a port, or with no argument to itself, and stays idle until it reads a line. */
    public static void main(String[] args) throws Exception {
        Rig rig = newRig();
        rig.assertEchoes(
                args.length > 0
                        ? new InetSocketAddress(Environment.ADDRESS, Integer.parseInt(args[0]))
                        : rig.listen(new Echo()),
                10);
        System.out.println("files " + String.join(" ", SharedMemoryTest.mappedFiles()));
        System.in.read();
        System.exit(0);
    }

    private static Rig newRig() {
        return new Rig(1, RdmaConfig.builder().providers("shm").build());
    }

    private static List<Path> filesOf(Jvm jvm) throws Exception {
        return Stream.of(jvm.awaitLine("files ").split(" ", -1)).map(Path::of).toList();
    }

    @Test
    void aPromptRestartDeletesTheFilesOfTheKilledProcessOnly() throws Exception {
        try (Jvm living = Jvm.start(SharedMemoryLeftoversTest.class);
                Jvm killed = Jvm.start(SharedMemoryLeftoversTest.class)) {
            List<Path> kept = filesOf(living);
            List<Path> left = filesOf(killed);
            killed.close();

            List<Path> leftLater;
            try (Jvm restarted = Jvm.start(SharedMemoryLeftoversTest.class)) {
                leftLater = filesOf(restarted);
                assertThat(left).hasSize(2).noneMatch(Files::exists);
                assertThat(kept).hasSize(2).allMatch(Files::exists);
            }

            // A process that was running all along clears up when it exits.
            living.tell("exit");
            living.awaitExit(0);
            assertThat(leftLater).noneMatch(Files::exists);
        }
    }

    @Test
    void aLockIsNotForcedWhileAStoppedPeerMayHoldIt() throws Exception {
        try (Rig rig = newRig();
                Arena arena = Arena.ofConfined()) {
            String port = Integer.toString(rig.listen(new Echo()).getPort());
            try (Jvm stopped = Jvm.start(SharedMemoryLeftoversTest.class, port);
                    Jvm killed = Jvm.start(SharedMemoryLeftoversTest.class, port)) {
                List<Path> killedsFiles = filesOf(killed);
                Path serversFile = filesOf(stopped).stream()
                        .filter(killedsFiles::contains)
                        .findFirst()
                        .orElseThrow();
                MemorySegment lock = lockIn(serversFile, arena);
                Await.until("the lock is taken", () -> Libc.pthread_spin_trylock(lock) == 0);
                try {
                    stopped.signal("STOP");
                    killed.close();

                    Await.assertStays(
                            Duration.ofSeconds(2),
                            () -> assertThat(Libc.pthread_spin_trylock(lock)).isNotZero());

                    // Once it runs and the lock is still taken, only the dead peer can be the holder.
                    stopped.signal("CONT");
                    Await.until("the lock is freed", () -> Libc.pthread_spin_trylock(lock) == 0);
                } finally {
                    Libc.pthread_spin_unlock(lock);
                }
            }
        }
    }

    private static MemorySegment lockIn(Path path, Arena arena) throws Exception {
        try (FileChannel file = FileChannel.open(path, StandardOpenOption.READ, StandardOpenOption.WRITE)) {
            return file.map(FileChannel.MapMode.READ_WRITE, 0, 128, arena)
                    .asSlice(Library.version().equals("1.17") ? 24 : 64);
        }
    }
}
