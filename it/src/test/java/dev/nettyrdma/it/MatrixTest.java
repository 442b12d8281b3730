package dev.nettyrdma.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.nettyrdma.it.Matrix.Method;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The table in {@code bin/test} selects what it says, and a mistake in it cannot hide a test. */
class MatrixTest {
    private static final Method PLAIN = new Method("dev.nettyrdma.rma.ReadTest", "plain", "", Set.of());
    private static final Method SLOW = new Method("dev.nettyrdma.rma.ReadTest", "lengthy", "", Set.of("slow"));
    private static final Method DEVICE = new Method("dev.nettyrdma.it.DeviceTest", "device", "", Set.of("guest"));

    private static final String TABLE = """
                    tcp   verbs
            Slow:   CI    -
                @slow
            # A comment.
            Reads:  CI    full
                rma/
            Device: full  CI
                DeviceTest#device
            """;

    private static Map<String, List<Method>> plan(String table, String scope) {
        return new Matrix(table).plan(List.of(PLAIN, SLOW, DEVICE), scope, List.of("verbs"));
    }

    @Test
    void aTestRunsWhereTheFirstRowThatNamesItSays() {
        assertThat(plan(TABLE, "CI")).isEqualTo(Map.of("tcp", List.of(SLOW, PLAIN), "verbs", List.of(DEVICE)));
        assertThat(plan(TABLE, "full")).isEqualTo(Map.of("tcp", List.of(SLOW, PLAIN), "verbs", List.of(PLAIN, DEVICE)));
    }

    @ParameterizedTest
    @CsvSource({
        "rma/, rma/ RedTest, RedTest selects no test",
        "rma/, rma/ ReadTest, ReadTest selects no test",
        "DeviceTest#device, '', add these to a row: [dev.nettyrdma.it.DeviceTest]",
        "CI    full, full full, 'Reads'' has no CI column'",
        "full  CI, CI full, 'Device'' has no CI column'",
        "CI    full, CI, for each column",
        "CI    full, CI yes, for each column"
    })
    void aMistakeIsRefused(String right, String wrong, String message) {
        assertThatThrownBy(() -> plan(TABLE.replace(right, wrong), "CI")).hasMessageContaining(message);
    }
}
