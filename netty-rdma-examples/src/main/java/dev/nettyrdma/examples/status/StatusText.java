package dev.nettyrdma.examples.status;

import dev.nettyrdma.memory.ByteSize;
import dev.nettyrdma.status.Snapshot;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Lays a status out as tables for a terminal. */
final class StatusText {
    private StatusText() {}

    static String of(Snapshot status) {
        return Stream.of(
                        table(
                                List.of("LISTENER", "PROVIDERS", "LEFT OUT"),
                                status.listeners().stream()
                                        .map(listener -> List.of(
                                                listener.address(),
                                                String.join(",", listener.providers()),
                                                listener.leftOut()))),
                        table(
                                List.of(
                                        "LOCAL",
                                        "REMOTE",
                                        "PROVIDER",
                                        "DEVICE",
                                        "SENT",
                                        "RECEIVED",
                                        "PATH",
                                        "WHY NOT THE FIRST CHOICE"),
                                status.connections().stream()
                                        .map(connection -> List.of(
                                                connection.localAddress(),
                                                connection.remoteAddress(),
                                                connection.provider(),
                                                connection.device(),
                                                ByteSize.format(connection.bytesSent()),
                                                ByteSize.format(connection.bytesReceived()),
                                                connection.path(),
                                                connection.whyNotFirstChoice()))),
                        status.connections().isEmpty() ? "No connection is open." : "",
                        table(
                                List.of("LOCAL", "REMOTE", "MOVED"),
                                status.connections().stream()
                                        .flatMap(connection -> connection.moves().stream()
                                                .map(move -> List.of(
                                                        connection.localAddress(), connection.remoteAddress(), move)))),
                        table(
                                List.of("PROVIDER", "OPEN", "IN ALL", "SENT", "RECEIVED"),
                                status.providers().stream()
                                        .map(totals -> List.of(
                                                totals.provider(),
                                                String.valueOf(totals.openConnections()),
                                                String.valueOf(totals.totalConnections()),
                                                ByteSize.format(totals.bytesSent()),
                                                ByteSize.format(totals.bytesReceived())))),
                        "Registered memory: " + ByteSize.format(status.registeredMemory()) + " of "
                                + ByteSize.format(status.maxRegisteredMemory()) + ". Pinned: "
                                + ByteSize.format(status.pinnedMemory()) + ".")
                .filter(part -> !part.isEmpty())
                .collect(Collectors.joining("\n\n"));
    }

    /** Returns the rows under their heading, or nothing if there are none. */
    private static String table(List<String> heading, Stream<List<String>> body) {
        List<List<String>> rows = Stream.concat(Stream.of(heading), body)
                .map(row -> row.stream().map(StatusText::printable).toList())
                .toList();
        String format = IntStream.range(0, heading.size())
                .map(column -> rows.stream()
                        .mapToInt(row -> row.get(column).length())
                        .max()
                        .orElseThrow())
                .mapToObj(width -> "%-" + width + "s")
                .collect(Collectors.joining("  "));
        return rows.size() == 1
                ? ""
                : rows.stream()
                        .map(row -> format.formatted(row.toArray()).stripTrailing())
                        .collect(Collectors.joining("\n"));
    }

    /** Keeps another process's text from moving the cursor or starting a line. */
    private static String printable(String cell) {
        return cell.isEmpty() ? "-" : cell.replaceAll("\\p{C}", "?");
    }
}
