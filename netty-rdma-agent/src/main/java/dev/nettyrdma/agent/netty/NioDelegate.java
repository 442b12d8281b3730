package dev.nettyrdma.agent.netty;

import dev.nettyrdma.agent.shared.JdkAccess;
import dev.nettyrdma.loop.Delegate;
import dev.nettyrdma.loop.Engine;
import io.netty.channel.IoEvent;
import io.netty.channel.IoHandler;
import io.netty.channel.IoRegistration;
import io.netty.channel.nio.NioIoHandle;
import io.netty.channel.nio.NioIoOps;
import java.io.IOException;
import java.nio.channels.ClosedSelectorException;
import java.nio.channels.SelectableChannel;
import java.nio.channels.SelectionKey;
import java.util.concurrent.TimeUnit;
import jdk.nio.Channels;

/** Lets a loop sleep in Netty's NIO handler, so that the program's own NIO channels work on as they did. */
final class NioDelegate extends Delegate {
    /** Netty rounds a selector's timeout to the nearest millisecond. */
    private static final long SHORTEST_SLEEP_NANOS = TimeUnit.MICROSECONDS.toNanos(500);

    /** libfabric owns the descriptors, and closes each with its queue. */
    private static final Channels.SelectableChannelCloser NEVER_CLOSE = new Channels.SelectableChannelCloser() {
        @Override
        public void implCloseChannel(SelectableChannel channel) {}

        @Override
        public void implReleaseChannel(SelectableChannel channel) {}
    };

    NioDelegate(IoHandler nio) {
        super(nio);
    }

    @Override
    protected long shortestSleepNanos() {
        return SHORTEST_SLEEP_NANOS;
    }

    @Override
    protected Engine.Watch newWatch(int fileDescriptor, Runnable onReadable) throws Exception {
        SelectableChannel channel =
                Channels.readWriteSelectableChannel(JdkAccess.fileDescriptor(fileDescriptor), NEVER_CLOSE);
        return new Watch(handler().register(new QueueHandle(channel.configureBlocking(false), onReadable)));
    }

    private record Watch(IoRegistration registration) implements Engine.Watch {
        @Override
        public void setMuted(boolean muted) {
            registration.submit(muted ? NioIoOps.NONE : NioIoOps.READ);
        }

        /**
         * Has the selector forget the descriptor at once. It would otherwise do so in its next selection, when the number
         * may belong to a new socket. This form of selection leaves alone the keys that Netty may be going through.
         */
        @Override
        public void cancel() {
            SelectionKey key = registration.attachment();
            registration.cancel();
            try {
                key.selector().selectNow(ready -> {});
            } catch (IOException | ClosedSelectorException e) {
                // A selector that is closed or broken selects no more, and Netty replaces a broken one.
            }
        }
    }

    private record QueueHandle(SelectableChannel selectableChannel, Runnable onReadable) implements NioIoHandle {
        @Override
        public void handle(IoRegistration registration, IoEvent event) {
            onReadable.run();
        }

        @Override
        public void close() {}
    }
}
