package dev.nettyrdma.msg;

import dev.nettyrdma.fabric.CompletionQueue;
import dev.nettyrdma.fabric.EventQueue;
import dev.nettyrdma.fabric.FabricException;
import io.netty.util.collection.LongObjectHashMap;
import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Routes a domain's completions and connection events to their links.
 *
 * <p>A completion can arrive after its endpoint has been closed, so an operation's context is a number and not a
 * pointer. From the top it holds a generation (32 bits), the link's index in this table (26) and bits that the link
 * uses to identify the operation (6). The generation keeps a closed link's completions from matching a later link at
 * the same index.
 */
final class LinkTable implements CompletionQueue.Handler, EventQueue.Handler {
    static final int OPERATION_BITS = 6;

    private final LongObjectHashMap<MsgLink> byEndpoint = new LongObjectHashMap<>();
    private final IndexTable<MsgLink> byIndex = new IndexTable<>();
    private int generation;

    /**
     * Adds a link and returns its key, which is the part that all its contexts share, with the operation bits clear. A
     * context is never 0, nor -1, which verbs reserves.
     */
    long add(MsgLink link, long endpoint) {
        int index = byIndex.add(link);
        byEndpoint.put(endpoint, link);
        generation = generation == Integer.MAX_VALUE ? 1 : generation + 1;
        return (long) generation << Integer.SIZE | (long) index << OPERATION_BITS;
    }

    void remove(long key, long endpoint) {
        byIndex.remove(index(key));
        byEndpoint.remove(endpoint);
    }

    boolean isEmpty() {
        return byEndpoint.isEmpty();
    }

    List<MsgLink> all() {
        return byIndex.snapshot();
    }

    private static int index(long context) {
        return (int) context >>> OPERATION_BITS;
    }

    private static int operation(long context) {
        return (int) context & ((1 << OPERATION_BITS) - 1);
    }

    private @Nullable MsgLink find(long context) {
        MsgLink link = byIndex.get(index(context));
        return link != null && (link.key() ^ context) >>> OPERATION_BITS == 0 ? link : null;
    }

    @Override
    public void onCompletion(long context, long length) {
        MsgLink link = find(context);
        if (link != null) {
            link.onCompletion(operation(context), (int) length);
        }
    }

    @Override
    public boolean isWanted(long context) {
        MsgLink link = find(context);
        return link != null && link.isWorking();
    }

    @Override
    public void onError(long context, FabricException error) {
        MsgLink link = find(context);
        if (link != null) {
            link.onError(operation(context), error);
        }
    }

    @Override
    public void onHandlerFailed(long context, Throwable cause) {
        CompletionQueue.Handler.super.onHandlerFailed(context, cause);
        MsgLink link = find(context);
        if (link != null) {
            link.breakWith(new IOException("Connection closed after an unexpected exception: " + cause, cause));
        }
    }

    @Override
    public void onConnected(long endpoint, byte[] data) {
        MsgLink link = byEndpoint.get(endpoint);
        if (link != null) {
            link.onConnected(data);
        }
    }

    @Override
    public void onShutdown(long endpoint) {
        MsgLink link = byEndpoint.get(endpoint);
        if (link != null) {
            link.onShutdown();
        }
    }

    @Override
    public void onError(long endpoint, FabricException error, byte[] data) {
        MsgLink link = byEndpoint.get(endpoint);
        if (link != null) {
            link.onConnectionError(error, data);
        }
    }
}
