package dev.nettyrdma.suite;

import dev.nettyrdma.testing.Environment;
import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.ByteBufAllocator;
import io.netty.testsuite.transport.TestsuitePermutation.BootstrapComboFactory;
import io.netty.testsuite.transport.socket.AbstractSocketReuseFdTest;
import java.net.SocketAddress;
import java.util.List;

class RdmaSocketReuseFdTest extends AbstractSocketReuseFdTest {
    @Override
    protected List<BootstrapComboFactory<ServerBootstrap, Bootstrap>> newFactories() {
        return Suite.pairs();
    }

    @Override
    protected List<ByteBufAllocator> newAllocators() {
        return Suite.allocators();
    }

    @Override
    protected SocketAddress newSocketAddress() {
        return Environment.anyPort();
    }
}
