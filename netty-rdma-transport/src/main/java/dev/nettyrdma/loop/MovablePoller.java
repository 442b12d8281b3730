package dev.nettyrdma.loop;

import dev.nettyrdma.fabric.FabricException;
import dev.nettyrdma.fabric.Queue;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * Reads a queue of a {@link MovableParticipant}, on whichever loop that is. A {@link Poller} belongs to one engine, so
 * this makes a new one for each. Its methods mean what the poller's do, and do nothing between two loops.
 */
public abstract class MovablePoller {
    private final Queue queue;
    private @Nullable Poller poller;

    protected MovablePoller(Queue queue) {
        this.queue = queue;
    }

    protected abstract int read() throws FabricException;

    protected abstract void onFailure(IOException error);

    protected boolean tryArm() throws FabricException {
        return queue.arm();
    }

    /** Prepares to read on the calling loop, which {@link #start} then begins. */
    protected final void attach(Engine engine, ActiveQueues activeList) {
        poller = new Poller(engine, queue, activeList) {
            @Override
            protected int read() throws FabricException {
                return MovablePoller.this.read();
            }

            @Override
            protected boolean tryArm() throws FabricException {
                return MovablePoller.this.tryArm();
            }

            @Override
            protected void onFailure(IOException error) {
                MovablePoller.this.onFailure(error);
            }
        };
    }

    /** Stops reading for good on the present loop, which then never touches the queue again. */
    public final void detach() {
        stop();
        poller = null;
    }

    public final void start() throws IOException {
        if (poller != null) {
            poller.start();
        }
    }

    public final void stop() {
        if (poller != null) {
            poller.stop();
        }
    }

    public final boolean isStarted() {
        return poller != null && poller.isStarted();
    }

    public final void activate() {
        if (poller != null) {
            poller.activate();
        }
    }

    public final void drain(int maxReads) {
        if (poller != null) {
            poller.drain(maxReads);
        }
    }

    protected final void closeQueue() {
        detach();
        queue.close();
    }
}
