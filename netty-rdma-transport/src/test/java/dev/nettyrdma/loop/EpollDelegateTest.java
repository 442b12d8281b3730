package dev.nettyrdma.loop;

import static org.assertj.core.api.Assertions.assertThat;

import io.netty.channel.IoHandle;
import io.netty.channel.IoRegistration;
import io.netty.channel.epoll.EpollIoHandler;
import io.netty.channel.epoll.EpollSocketChannel;
import io.netty.util.concurrent.ImmediateEventExecutor;
import org.junit.jupiter.api.Test;

class EpollDelegateTest {
    /** While it has channels, a spinning loop makes a system call twelve times as often. */
    @Test
    void itHasChannelsOnlyUntilTheLastHasLeft() throws Exception {
        EpollDelegate epoll =
                new EpollDelegate(EpollIoHandler.newFactory().newHandler(ImmediateEventExecutor.INSTANCE));
        EpollSocketChannel one = new EpollSocketChannel();
        EpollSocketChannel other = new EpollSocketChannel();
        IoRegistration first = epoll.registerChannel((IoHandle) one.unsafe());
        IoRegistration second = epoll.registerChannel((IoHandle) other.unsafe());

        first.cancel();
        first.cancel();
        assertThat(epoll.hasChannels()).isTrue();
        second.cancel();
        assertThat(epoll.hasChannels()).isFalse();

        one.unsafe().closeForcibly();
        other.unsafe().closeForcibly();
        epoll.destroy();
    }
}
