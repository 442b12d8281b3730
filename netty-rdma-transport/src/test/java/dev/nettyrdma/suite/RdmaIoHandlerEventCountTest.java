package dev.nettyrdma.suite;

import dev.nettyrdma.RdmaIoHandler;
import io.netty.channel.IoHandlerFactory;
import io.netty.testsuite.transport.AbstractIoHandlerEventCountTest;

class RdmaIoHandlerEventCountTest extends AbstractIoHandlerEventCountTest {
    @Override
    protected IoHandlerFactory newIoHandlerFactory() {
        return RdmaIoHandler.newFactory();
    }
}
