package dev.nettyrdma.provider;

import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.math.BigInteger;
import java.nio.charset.StandardCharsets;

/** Reads the kernel's masks of processors, to tell whether a thread and a device share a NUMA node. 0 stands for unknown. */
public final class Processors {
    private static final String ALLOWED = "Cpus_allowed:";

    private Processors() {}

    /** Returns those that the calling thread may run on. */
    public static BigInteger ofThisThread() {
        return read("/proc/thread-self/status", ALLOWED);
    }

    static BigInteger near(String device) {
        return read("/sys/class/infiniband/" + device + "/device/local_cpus", "");
    }

    private static BigInteger read(String file, String label) {
        // A stream, unlike a file channel, can be read by a thread that has been interrupted.
        try (InputStream in = new FileInputStream(file)) {
            return new String(in.readAllBytes(), StandardCharsets.ISO_8859_1)
                    .lines()
                    .filter(line -> line.startsWith(label))
                    .map(line -> new BigInteger(
                            line.substring(label.length()).replace(",", "").strip(), 16))
                    .findFirst()
                    .orElse(BigInteger.ZERO);
        } catch (IOException e) {
            return BigInteger.ZERO;
        }
    }
}
