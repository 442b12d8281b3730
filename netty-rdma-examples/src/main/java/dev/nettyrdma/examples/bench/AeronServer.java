package dev.nettyrdma.examples.bench;

import io.aeron.driver.MediaDriver;
import io.aeron.driver.ThreadingMode;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.File;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.TimeoutException;
import org.agrona.IoUtil;

/**
 * Serves an {@link AeronClient}. Each round has a TCP connection, which carries its settings and the server's {@link
 * ResourceUsage}, and a media driver of its own. So between rounds nothing of Aeron runs.
 */
final class AeronServer {
    private final ServerSocket listener;
    private final File directory;

    /** Listens on the loopback address. */
    AeronServer(int port) throws IOException {
        listener = new ServerSocket(port, 1, InetAddress.getLoopbackAddress());
        directory = Files.createTempDirectory(Path.of("/dev/shm"), "netty-rdma-bench")
                .toFile();
        Runtime.getRuntime().addShutdownHook(new Thread(() -> IoUtil.delete(directory, true)));
    }

    /** Starts serving on another thread, and returns the port. */
    int start() {
        Thread.ofPlatform().daemon().name("aeron-server").start(() -> {
            while (true) {
                try (Socket control = listener.accept()) {
                    serveRound(control);
                } catch (IOException | TimeoutException | RuntimeException e) {
                    System.err.println("aeron: " + e);
                }
            }
        });
        return listener.getLocalPort();
    }

    private void serveRound(Socket control) throws IOException, TimeoutException {
        control.setTcpNoDelay(true);
        DataInputStream in = new DataInputStream(control.getInputStream());
        DataOutputStream out = new DataOutputStream(control.getOutputStream());
        int size = in.readInt();
        boolean oneWay = in.readBoolean();
        long millis = in.readLong();
        try (MediaDriver driver = MediaDriver.launch(new MediaDriver.Context()
                .aeronDirectoryName(new File(directory, "aeron").getPath())
                .threadingMode(ThreadingMode.INVOKER)
                .dirDeleteOnStart(true)
                .dirDeleteOnShutdown(true))) {
            out.writeUTF(driver.aeronDirectoryName());
            try (AeronLink link = new AeronLink(driver.aeronDirectoryName(), driver.sharedAgentInvoker(), millis)) {
                link.awaitBytes(size); // The client's first message is not timed.
                ResourceUsage before = ResourceUsage.now();
                link.send(size);
                answer(link, size, oneWay);
                link.send(AeronLink.END_BYTES);
                out.write(ByteBufUtil.getBytes(ResourceUsage.now().since(before).write(Unpooled.buffer())));
                in.readBoolean(); // The client has left the driver.
            }
        }
    }

    private static void answer(AeronLink link, int size, boolean oneWay) throws TimeoutException {
        for (long total = 2L * size; link.awaitBytes(total); total += size) {
            if (!oneWay) {
                link.send(size);
            }
        }
    }
}
