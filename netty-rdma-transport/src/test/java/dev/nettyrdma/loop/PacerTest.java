package dev.nettyrdma.loop;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class PacerTest {
    @Test
    void aStormOfSocketConnectsIsSpreadOverTurnsInOrderAndEndsWithTheLoop() {
        Pacer pacer = new Pacer();
        List<Integer> started = new ArrayList<>();
        for (int i = 0; i < 4 * Pacer.SOCKETS_PER_TURN; i++) {
            int number = i;
            pacer.runSocketConnect(() -> started.add(number));
        }
        assertThat(started).hasSize(Pacer.SOCKETS_PER_TURN);

        pacer.startTurn();
        assertThat(started).hasSize(2 * Pacer.SOCKETS_PER_TURN);
        assertThat(pacer.hasWaiting()).isTrue();

        pacer.stop();
        assertThat(started).hasSize(4 * Pacer.SOCKETS_PER_TURN).isSorted();
    }
}
