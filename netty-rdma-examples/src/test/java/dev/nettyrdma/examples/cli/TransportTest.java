package dev.nettyrdma.examples.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.netty.channel.DefaultEventLoop;
import io.netty.channel.EventLoopGroup;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TransportTest {
    @ParameterizedTest
    @CsvSource({"RDMA, true", "EPOLL, true", "NIO, true", "IO_URING, false"})
    void onlyGroupsThatCanEndSafelyAreShutDown(Transport transport, boolean shutDown) throws Exception {
        EventLoopGroup group = new DefaultEventLoop();
        try {
            transport.shutDown(group);

            assertThat(group.isShuttingDown()).isEqualTo(shutDown);
        } finally {
            group.shutdownGracefully(0, 5, TimeUnit.SECONDS).sync();
        }
    }
}
