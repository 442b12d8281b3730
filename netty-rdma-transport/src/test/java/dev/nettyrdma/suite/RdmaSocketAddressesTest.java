package dev.nettyrdma.suite;

import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.testing.Environment;
import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.ByteBufAllocator;
import io.netty.testsuite.transport.TestsuitePermutation.BootstrapComboFactory;
import io.netty.testsuite.transport.socket.SocketAddressesTest;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.util.List;

class RdmaSocketAddressesTest extends SocketAddressesTest {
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

    @Override
    protected void assertAddress(SocketAddress address) {
        assertThat(((InetSocketAddress) address).getAddress()).isEqualTo(Environment.ADDRESS);
        assertThat(((InetSocketAddress) address).getPort()).isPositive();
    }
}
