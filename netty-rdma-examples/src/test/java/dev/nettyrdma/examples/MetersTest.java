package dev.nettyrdma.examples;

import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.RdmaIoHandler;
import dev.nettyrdma.micrometer.RdmaMetrics;
import io.micrometer.core.instrument.Meter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;

/** An operator can find out what each meter means. */
class MetersTest {
    private static List<Meter.Id> meters() {
        MeterRegistry registry = new SimpleMeterRegistry();
        new RdmaMetrics(RdmaIoHandler.newFactory().stats()).bindTo(registry);
        return registry.getMeters().stream().map(Meter::getId).toList();
    }

    @Test
    void eachHasADescription() {
        assertThat(meters())
                .allSatisfy(meter ->
                        assertThat(meter.getDescription()).as(meter.getName()).isNotBlank())
                .extracting(Meter.Id::getName)
                .contains("netty.rdma.unclean.closes", "netty.rdma.turned.away");
    }

    @Test
    void theManualListsEachWithItsTags() throws IOException {
        String page = Files.readString(Path.of("../docs/operations.md"));

        for (Meter.Id meter : meters()) {
            String name = "`" + meter.getName().substring("netty.rdma.".length()) + "`";
            List<String> rows = page.lines()
                    .filter(line -> line.startsWith("| `") && line.contains(name))
                    .toList();
            assertThat(rows).as(name).isNotEmpty();
            meter.getTags().stream()
                    .filter(tag -> !tag.getKey().equals("provider"))
                    .forEach(tag -> assertThat(rows).as(name).anyMatch(row -> row.contains(tag.getValue())));
        }
    }
}
