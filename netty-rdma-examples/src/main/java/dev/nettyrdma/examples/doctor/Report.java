package dev.nettyrdma.examples.doctor;

import java.io.PrintWriter;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What the doctor found. {@code --json} prints exactly these fields. */
record Report(
        boolean healthy,
        Map<String, String> versions,
        Map<String, String> limits,
        List<Port> ports,
        List<Check> checks) {
    /** One port of an RDMA device. The RoCE defaults are readable only once configfs has a folder for the device. */
    record Port(
            String device,
            String port,
            String state,
            String linkLayer,
            List<String> interfaces,
            List<String> addresses,
            @Nullable String roceMode,
            @Nullable String defaultTos) {}

    /**
     * The outcome of a check. The transport is still usable after a warning, so only a failure makes the exit code 1.
     */
    enum Status {
        OK,
        WARNING,
        FAILED
    }

    /** One thing that was checked. For a warning or a failure, the detail says how to fix it. */
    record Check(String name, Status status, String detail) {}

    void print(PrintWriter out) {
        versions.forEach((name, value) -> out.printf("%-22s %s%n", name, value));
        limits.forEach((name, value) -> out.printf("%-22s %s%n", name, value));
        for (Port port : ports) {
            out.printf(
                    "%-22s %s, %s, on %s, addresses %s%s%s%n",
                    port.device + " port " + port.port,
                    port.state,
                    port.linkLayer,
                    port.interfaces,
                    port.addresses,
                    port.roceMode == null ? "" : ", " + port.roceMode,
                    port.defaultTos == null ? "" : ", default ToS " + port.defaultTos);
        }
        out.println();
        checks.forEach(check -> out.printf("%-8s %s: %s%n", check.status, check.name, check.detail));
    }
}
