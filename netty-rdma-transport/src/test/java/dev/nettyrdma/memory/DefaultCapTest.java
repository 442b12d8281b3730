package dev.nettyrdma.memory;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class DefaultCapTest {
    @ParameterizedTest
    @CsvSource({
        // heap, memory and cap, in MiB
        "4096, 65536, 4096",
        "64, 65536, 256",
        "1536, 2048, 256",
        "128, 512, 192",
        "512, 512, 32",
        "1024, 512, 32"
    })
    void itIsTheHeapsSizeIfTheMemoryHasRoomForThatTwice(long heap, long memory, long cap) {
        assertThat(DefaultCap.of(heap << 20, memory << 20)).isEqualTo(cap << 20);
    }
}
