package dev.nettyrdma.link;

import dev.nettyrdma.fabric.FabricException;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/**
 * The reliable-datagram endpoints of one loop: one for each provider in use, and those that are retired but still have
 * connections.
 */
final class RdmEndpoints {
    private final Engine engine;
    private final List<RdmEndpoint> endpoints = new ArrayList<>();
    private boolean napping;
    private long wakeNanos;

    RdmEndpoints(Engine engine) {
        this.engine = engine;
    }

    /** Returns the endpoint for a new connection. The engine must be in use. */
    RdmEndpoint find(Provider provider) throws IOException {
        RdmEndpoint doubted = null;
        for (RdmEndpoint endpoint : endpoints) {
            if (endpoint.provider == provider && endpoint.takesConnections()) {
                if (endpoint.provesUnblocked()) {
                    return endpoint;
                }
                doubted = endpoint;
            }
        }
        try {
            endpoints.add(RdmEndpoint.open(engine, provider));
        } catch (IOException e) {
            if (doubted != null && doubted.takesConnections()) {
                return doubted; // Its queue may only be busy.
            }
            throw e instanceof FabricException error ? Diagnosis.ofSetUp(error) : e;
        }
        return endpoints.getLast();
    }

    /** Has every endpoint read again within this time, for what no doorbell announces. */
    void napFor(long nanos) {
        wakeNanos = wakeBy(System.nanoTime() + nanos);
        napping = true;
    }

    /** Returns the sooner of a deadline and the end of the nap. */
    long wakeBy(long deadlineNanos) {
        return napping && wakeNanos - deadlineNanos < 0 ? wakeNanos : deadlineNanos;
    }

    void wakeIfDue(long nowNanos) {
        if (napping && nowNanos - wakeNanos >= 0) {
            napping = false;
            activate();
        }
    }

    void activate() {
        for (int i = 0; i < endpoints.size(); i++) {
            endpoints.get(i).activate();
        }
    }

    void drain() {
        for (int i = 0; i < endpoints.size(); i++) {
            endpoints.get(i).drainOnce();
        }
    }

    void trim() {
        endpoints.removeIf(RdmEndpoint::trim);
    }

    boolean isEmpty() {
        return endpoints.isEmpty();
    }

    /** Every link must be closed. */
    void close() {
        endpoints.forEach(RdmEndpoint::dispose);
        endpoints.clear();
    }
}
