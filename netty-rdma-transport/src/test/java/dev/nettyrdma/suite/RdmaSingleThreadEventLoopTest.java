package dev.nettyrdma.suite;

import dev.nettyrdma.RdmaChannel;
import dev.nettyrdma.RdmaEventLoopGroup;
import dev.nettyrdma.RdmaIoHandler;
import dev.nettyrdma.RdmaServerChannel;
import io.netty.channel.Channel;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.ServerChannel;
import io.netty.testsuite.transport.AbstractSingleThreadEventLoopTest;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.BeforeAll;

class RdmaSingleThreadEventLoopTest extends AbstractSingleThreadEventLoopTest {
    /** Loads the classes for a shutdown ahead, since one test allows it 200 ms, in which the guest cannot load them. */
    @BeforeAll
    static void loadClasses() throws InterruptedException {
        new RdmaEventLoopGroup().shutdownGracefully(0, 2, TimeUnit.SECONDS).sync();
    }

    @Override
    protected EventLoopGroup newEventLoopGroup() {
        return new RdmaEventLoopGroup();
    }

    @Override
    protected EventLoopGroup newAutoScalingEventLoopGroup() {
        return new MultiThreadIoEventLoopGroup(
                SCALING_MAX_THREADS, (Executor) null, AUTO_SCALING_CHOOSER_FACTORY, RdmaIoHandler.newFactory());
    }

    @Override
    protected Channel newChannel() {
        return new RdmaChannel();
    }

    @Override
    protected Class<? extends ServerChannel> serverChannelClass() {
        return RdmaServerChannel.class;
    }

    /** Not a test here: it binds a wildcard address. EventLoopTest has its equivalent. */
    @Override
    public void testShutdownGracefullyNoQuietPeriod() {}
}
