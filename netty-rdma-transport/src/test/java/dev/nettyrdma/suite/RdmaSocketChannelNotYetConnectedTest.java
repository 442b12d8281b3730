package dev.nettyrdma.suite;

import dev.nettyrdma.testing.Environment;
import io.netty.bootstrap.Bootstrap;
import io.netty.buffer.ByteBufAllocator;
import io.netty.testsuite.transport.TestsuitePermutation.BootstrapFactory;
import io.netty.testsuite.transport.socket.SocketChannelNotYetConnectedTest;
import java.net.SocketAddress;
import java.util.List;
import org.junit.jupiter.api.TestInfo;

class RdmaSocketChannelNotYetConnectedTest extends SocketChannelNotYetConnectedTest {
    @Override
    protected List<BootstrapFactory<Bootstrap>> newFactories() {
        return Suite.clients();
    }

    @Override
    protected List<ByteBufAllocator> newAllocators() {
        return Suite.allocators();
    }

    @Override
    protected SocketAddress newSocketAddress() {
        return Environment.anyPort();
    }

    /** Not a test here: it binds a wildcard address for an NIO server. FlowControlTest has its equivalent. */
    @Override
    public void readMustBePendingUntilChannelIsActive(TestInfo info) {}
}
