package dev.nettyrdma.testing;

import static org.assertj.core.api.Assertions.assertThat;

import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.ByteBufUtil;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.extension.AfterAllCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/** Fails a test class after which Netty's leak detector finds a buffer. It is registered for every class. */
public final class LeakCheck implements AfterAllCallback {
    private static final List<String> LEAKS = new CopyOnWriteArrayList<>();

    static {
        ByteBufUtil.setLeakListener((type, records) -> LEAKS.add(records));
    }

    /** Returns the leaks found since the last call. */
    public static List<String> collect() throws InterruptedException {
        System.gc();
        Thread.sleep(20); // The JVM queues the collected references on a thread of its own, and gives no sign of it.
        ByteBufAllocator.DEFAULT.directBuffer(1).release(); // The detector reports when it is next used.
        List<String> found = List.copyOf(LEAKS);
        LEAKS.removeAll(found);
        return found;
    }

    @Override
    public void afterAll(ExtensionContext context) throws InterruptedException {
        assertThat(collect()).as("leaked buffers").isEmpty();
    }
}
