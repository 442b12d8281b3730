package dev.nettyrdma.memory;

import static org.assertj.core.api.Assertions.assertThat;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The kernel pins whole pages, which have 64 KiB on many aarch64 machines. The budgets must count as it does. */
class LargePagesTest {
    private static final int PAGE = 64 << 10;

    private final RegisteredMemory memory = new RegisteredMemory(64 << 20, 8 << 20, PAGE);

    @ParameterizedTest
    @ValueSource(ints = {192, 6 << 10, 48 << 10, 96 << 10})
    void aSlabIsAWholeNumberOfPages(int size) {
        ByteBuf buffer = memory.allocate(ByteBufAllocator.DEFAULT, size, size);
        long length = memory.slabOf(buffer).length();
        long counted = memory.pooled().used();
        buffer.release();

        assertThat(length % PAGE).isZero();
        assertThat(counted).isEqualTo(length);
    }

    @ParameterizedTest
    @CsvSource({"0, 1, 1", "0, 65536, 1", "0, 65537, 2", "65535, 2, 2", "4096, 65536, 2"})
    void aRangeCountsForEveryPageThatItTouches(long address, long length, long pages) {
        assertThat(memory.inWholePages(address, length)).isEqualTo(pages * PAGE);
    }
}
