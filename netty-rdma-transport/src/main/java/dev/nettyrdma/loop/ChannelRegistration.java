package dev.nettyrdma.loop;

import io.netty.channel.IoOps;
import io.netty.channel.IoRegistration;
import java.util.concurrent.atomic.AtomicBoolean;

/** The registration of one of Netty's own channels with one of our loops. It reports its end. */
final class ChannelRegistration implements IoRegistration {
    private final IoRegistration registration;
    private final Runnable onCancelled;
    private final AtomicBoolean cancelled = new AtomicBoolean();

    ChannelRegistration(IoRegistration registration, Runnable onCancelled) {
        this.registration = registration;
        this.onCancelled = onCancelled;
    }

    @Override
    public long submit(IoOps ops) {
        return registration.submit(ops);
    }

    @Override
    @SuppressWarnings("TypeParameterUnusedInFormals")
    public <T> T attachment() {
        return registration.attachment();
    }

    @Override
    public boolean isValid() {
        return registration.isValid();
    }

    @Override
    public boolean cancel() {
        if (!cancelled.getAndSet(true)) {
            onCancelled.run();
        }
        return registration.cancel();
    }
}
