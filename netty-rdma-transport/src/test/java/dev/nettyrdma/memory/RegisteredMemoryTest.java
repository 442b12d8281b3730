package dev.nettyrdma.memory;

import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.RdmaByteBufAllocator;
import dev.nettyrdma.testing.Await;
import dev.nettyrdma.testing.LeakCheck;
import dev.nettyrdma.testing.Pattern;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.util.concurrent.ThreadAwareExecutor;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Random;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Pools: growing to their cap, giving back, and use from any thread. */
class RegisteredMemoryTest {
    private static final int MIB = 1 << 20;

    private final RegisteredMemory memory = new RegisteredMemory(16 * MIB, Long.MAX_VALUE);
    private final Thread ownerThread = Thread.currentThread();
    private final ThreadAwareExecutor owner = new ThreadAwareExecutor() {
        @Override
        public boolean isExecutorThread(Thread thread) {
            return thread.equals(ownerThread);
        }

        @Override
        public void execute(Runnable task) {
            task.run();
        }
    };

    private ByteBuf allocate(int size) {
        return memory.allocate(ByteBufAllocator.DEFAULT, size, Integer.MAX_VALUE);
    }

    @Test
    void everySizeHasTheSmallestClassThatHoldsIt() {
        int[] sizes = SizeClasses.sizes();
        for (int sizeClass = 0; sizeClass < sizes.length; sizeClass++) {
            assertThat(SizeClasses.of(sizes[sizeClass])).isEqualTo(sizeClass);
            assertThat(SizeClasses.of(sizeClass == 0 ? 0 : sizes[sizeClass - 1] + 1))
                    .isEqualTo(sizeClass);
        }
        assertThat(sizes).startsWith(128, 192, 256).endsWith(SizeClasses.LARGEST);
    }

    @Test
    void slabsGrowOnDemandToHalfTheCapAndGoWhenIdle() throws Exception {
        List<ByteBuf> buffers = new ArrayList<>(List.of(allocate(1000)));
        assertThat(memory.pooled().used()).isEqualTo(64 << 10);

        for (ByteBuf buffer = allocate(1000); buffer != null; buffer = allocate(1000)) {
            buffers.add(buffer);
        }
        assertThat(memory.pooled().used()).isEqualTo(8 * MIB);
        assertThat(buffers).hasSize(8 << 10).extracting(ByteBuf::memoryAddress).doesNotHaveDuplicates();

        buffers.forEach(ByteBuf::release);
        Await.until("the slabs are gone", () -> memory.pooled().used() == 0);
    }

    @Test
    void aSlabWhoseOneChunkIsInConstantUseStays() {
        Pool pool = memory.newDevicePool(new int[] {MIB}, owner, (slab, claim) -> 0);
        ByteBuf outDuringATrim = pool.takeBuffer(0, Budget.Claim.GROWTH);
        pool.trim();
        outDuringATrim.release();
        pool.takeBuffer(0, Budget.Claim.GROWTH).release();
        pool.trim();
        assertThat(memory.pooled().used()).isEqualTo(MIB);
        pool.trim();
        assertThat(memory.pooled().used()).isZero();
    }

    @Test
    void theAllocatorCannotReachWhatConnectionsNeed() {
        List<ByteBuf> buffers = new ArrayList<>();
        for (ByteBuf buffer = allocate(MIB); buffer != null; buffer = allocate(MIB)) {
            buffers.add(buffer);
        }
        Pool slots = memory.newDevicePool(new int[] {MIB}, owner, (slab, claim) -> 7);

        assertThat(IntStream.range(0, 9)
                        .mapToObj(i -> slots.takeBuffer(0, Budget.Claim.GROWTH))
                        .filter(Objects::nonNull))
                .hasSize(4);
        assertThat(IntStream.range(0, 9)
                        .mapToObj(i -> slots.takeBuffer(0, Budget.Claim.ESSENTIAL))
                        .filter(Objects::nonNull))
                .hasSize(4)
                .allMatch(slot -> slot.descriptor() == 7);
        assertThat(memory.pooled().explain())
                .isEqualTo("16 MiB of 16 MiB in use; raise -Ddev.nettyrdma.maxRegisteredMemory");
        buffers.forEach(ByteBuf::release);
    }

    @Test
    void aBufferGrowsPastTheCapIntoOrdinaryMemory() {
        ByteBuf buffer = Pattern.append(allocate(10), 0, 10);
        assertThat(memory.slabAt(buffer.memoryAddress())).isNotNull();

        for (int offset = 10; offset < 20 * MIB; offset += MIB) {
            Pattern.append(buffer, offset, MIB);
        }

        assertThat(memory.slabAt(buffer.memoryAddress())).isNull();
        assertThat(Pattern.matches(buffer, 0)).isTrue();
        assertThat(buffer.release()).isTrue();
    }

    @Test
    void aLoopsBuffersCanBeReleasedElsewhereAlsoAfterItHasEnded() throws Exception {
        Pool pool = memory.newLoopPool(owner);
        ByteBuf early = allocate(MIB);
        ByteBuf late = Pattern.append(allocate(MIB), 0, MIB);
        long address = early.memoryAddress();

        CompletableFuture.runAsync(early::release).join();
        ByteBuf again = allocate(MIB);
        assertThat(again.memoryAddress()).isEqualTo(address);
        again.release();
        pool.disown();

        assertThat(memory.pooled().used()).isEqualTo(MIB);
        assertThat(Pattern.matches(late, 0)).isTrue();
        CompletableFuture.runAsync(late::release).join();
        Await.until("the last slab is gone", () -> memory.pooled().used() == 0);
    }

    @Test
    void aRegisteredSlabIsNotKeptWarmWhileSomeoneIsRefused() {
        Pool pool = memory.newLoopPool(owner);
        ByteBuf buffer = allocate(MIB);
        Slab slab = memory.slabAt(buffer.memoryAddress());
        slab.retain();
        buffer.release();
        pool.trim();

        assertThat(memory.pinned().tryCharge(memory.pinned().limit(), Budget.Claim.GROWTH))
                .isFalse();
        pool.trim();

        assertThat(slab.isRetired()).isTrue();
        slab.release();
        pool.disown();
    }

    @Test
    void aRegisteredSlabKeepsItsAddressUntilTheDomainLetsGo() {
        Pool pool = memory.newLoopPool(owner);
        ByteBuf buffer = allocate(MIB).writeLong(-1);
        ByteBuffer staleView = buffer.nioBuffer();
        Slab slab = memory.slabAt(buffer.memoryAddress());
        slab.retain();
        buffer.release();
        for (int i = 0; i < RegisteredMemory.WARM_TRIMS; i++) {
            pool.trim();
        }
        assertThat(slab.isRetired()).as("it is kept warm at first").isFalse();
        pool.trim();

        ByteBuf next = allocate(MIB);
        assertThat(slab.isRetired()).isTrue();
        assertThat(next.memoryAddress()).isNotEqualTo(slab.address());

        slab.release();
        assertThat(staleView.getLong(0))
                .as("a stale view reads zeros, and does not crash")
                .isZero();
        ByteBuf remapped = allocate(MIB);
        assertThat(remapped.memoryAddress()).isEqualTo(slab.address());
        assertThat(memory.slabAt(slab.address())).isNotSameAs(slab);
        List.of(next, remapped).forEach(ByteBuf::release);
        pool.disown();
    }

    @Test
    void threadsThatPassBuffersAroundNeverShareOne() throws Exception {
        BlockingQueue<ByteBuf> passed = new ArrayBlockingQueue<>(64);
        AtomicInteger intact = new AtomicInteger();
        try (ExecutorService threads = Executors.newCachedThreadPool()) {
            for (int seed = 0; seed < 4; seed++) {
                Random random = new Random(seed);
                threads.submit(() -> {
                    for (int i = 0; i < 5000; i++) {
                        int size = 1 + random.nextInt(5000);
                        passed.put(Pattern.append(allocate(random.nextInt(size)), size, size));
                        ByteBuf other = passed.take();
                        intact.addAndGet(Pattern.matches(other, other.readableBytes()) ? 1 : 0);
                        other.release();
                    }
                    return null;
                });
            }
        }

        assertThat(intact).hasValue(20_000);
    }

    @Test
    void theLeakDetectorSeesOurBuffers() throws Exception {
        RdmaByteBufAllocator.DEFAULT.buffer(1).touch("forgotten on purpose");

        Await.until("the leak is reported", () -> LeakCheck.collect().toString().contains("forgotten on purpose"));
    }

    @Test
    void aBufferThatGrowsKeepsItsOldMemoryWhileASliceIsOut() {
        ByteBuf buffer = allocate(MIB).writeZero(MIB);
        long address = buffer.memoryAddress();
        ByteBuf beingSent = buffer.readRetainedSlice(MIB);

        buffer.writeByte(0).release();
        ByteBuf meanwhile = allocate(MIB);
        beingSent.release();
        ByteBuf afterwards = allocate(MIB);

        assertThat(meanwhile.memoryAddress()).isNotEqualTo(address);
        assertThat(afterwards.memoryAddress()).isEqualTo(address);
        List.of(meanwhile, afterwards).forEach(ByteBuf::release);
    }
}
