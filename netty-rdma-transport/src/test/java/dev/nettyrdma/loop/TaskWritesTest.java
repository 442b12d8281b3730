package dev.nettyrdma.loop;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class TaskWritesTest {
    private static final long MICROS = 1000;

    private final TaskWrites writes = new TaskWrites();

    private boolean keepsMergingAfter(int count, long micros) {
        for (int i = 0; i < count; i++) {
            writes.count();
        }
        return writes.keepMerging(micros * MICROS);
    }

    @Test
    void aFewWritesAreSentAtOnce() {
        assertThat(keepsMergingAfter(TaskWrites.STREAMING_WRITES - 1, 0)).isFalse();
        assertThat(keepsMergingAfter(TaskWrites.STREAMING_WRITES - 1, 1)).isFalse();
    }

    @Test
    void aStreamIsSentWhenItPauses() {
        assertThat(keepsMergingAfter(64, 0)).isTrue();
        assertThat(keepsMergingAfter(0, 1)).isFalse();
    }

    @Test
    void anEndlessStreamIsSentEachHundredMicroseconds() {
        assertThat(keepsMergingAfter(64, 0)).isTrue();
        assertThat(keepsMergingAfter(64, 99)).isTrue();
        assertThat(keepsMergingAfter(64, 100)).isFalse();
        assertThat(keepsMergingAfter(64, 110)).isTrue();
    }
}
