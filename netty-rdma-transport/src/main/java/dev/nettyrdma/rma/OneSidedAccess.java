package dev.nettyrdma.rma;

import static java.util.Objects.requireNonNull;

import dev.nettyrdma.msg.RmaLink;
import dev.nettyrdma.provider.Diagnosis;
import dev.nettyrdma.stream.Note;
import dev.nettyrdma.stream.NoteHandler;
import dev.nettyrdma.stream.SendInterleaver;
import dev.nettyrdma.stream.Stream;
import io.netty.util.concurrent.Promise;
import java.io.IOException;
import java.net.ProtocolException;
import java.net.SocketException;
import java.nio.channels.ClosedChannelException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * One-sided access on one connection, in both directions. The connection creates it on first use, and only the
 * connection's loop may use it.
 *
 * <p>Its main job is to order notes and transfers against the stream's bytes, which it does by setting the stream's
 * fence. A queued note is sent before any further bytes, so a {@code GRANT} always precedes the descriptor that the
 * application sends. A transfer is posted after the bytes that were flushed before it, and before those flushed after
 * it.
 */
public final class OneSidedAccess implements NoteHandler {
    /** What one-sided access needs of the connection that it belongs to. */
    public interface Host {
        Stream stream();

        /** Schedules a call of {@link OneSidedAccess#dispatch}, in this turn of the loop or the next. */
        void notifyLater();

        /** Says that the stream may have something to send when the turn ends. */
        void onStreamChanged();
    }

    private final RmaLink link;
    private final Host host;
    private final Stream stream;
    private final Grants grants = new Grants(this);

    /** The numbers of the grants that the peer has given this end and not revoked. */
    private final Set<Long> peerGrants = new HashSet<>();

    private final ArrayDeque<Note> unsentNotes = new ArrayDeque<>();

    /** The {@code RELEASED} notes that are held back until no transfer is using their grant. */
    private final List<Note> pendingReleases = new ArrayList<>();

    /** How many calls of {@link #expose} have not ended. A promise's listener may run on any thread. */
    private final AtomicInteger requests = new AtomicInteger();

    private @Nullable Transfers transfers;

    /**
     * The stream offset of the first transfer that failed because the output ended. Bytes that were written after that
     * transfer must never be sent, since the peer would take them as proof that it had completed.
     */
    private long finalFence = SendInterleaver.NO_FENCE;

    private boolean outputEnded;
    private boolean endpointClosed;

    public OneSidedAccess(RmaLink link, Host host) {
        this.link = link;
        this.host = host;
        stream = host.stream();
    }

    /** Grants the peer the use of a region. The application must then send it the key that the promise yields. */
    public void expose(Region region, Promise<Region.Key> promise) throws IOException {
        checkOpen();
        Exposure.request(link.domain(), region, grants, promise);
        requests.incrementAndGet();
        promise.addListener(done -> requests.decrementAndGet());
    }

    /** Tells whether either end has, or is about to have, a key that is good only on this link's device. */
    public boolean isInUse() {
        return requests.get() > 0
                || !grants.isEmpty()
                || !peerGrants.isEmpty()
                || !unsentNotes.isEmpty()
                || !pendingReleases.isEmpty()
                || (transfers != null && !transfers.isEmpty())
                || finalFence != SendInterleaver.NO_FENCE;
    }

    /**
     * Queues a transfer. This takes over the transfer, unless it throws.
     *
     * @param streamOffset how many bytes had been flushed when the transfer was asked for. It is posted once the stream
     *     has taken that many
     */
    public void submit(Transfer transfer, long streamOffset) throws IOException {
        checkOpen();
        if (outputEnded) {
            throw new ClosedChannelException();
        }
        if (!peerGrants.contains(transfer.key.grant())) {
            throw new IOException("the peer has revoked this region, or exposed it on another channel");
        }
        Transfers queue = transfers != null ? transfers : new Transfers(link, stream);
        transfers = queue;
        transfer.streamOffset = streamOffset;
        queue.add(transfer);
        sendPending();
        host.notifyLater();
    }

    void checkOpen() throws IOException {
        if (stream.hasEnded() || endpointClosed) {
            throw new ClosedChannelException();
        }
    }

    /**
     * Queues a note for the next {@link #sendPending}. It is not sent here, because the caller may be in the middle of
     * reading a completion queue.
     */
    void queueNote(Note note) {
        unsentNotes.add(note);
        updateFence();
        host.notifyLater();
    }

    /**
     * Sends the queued notes and posts the transfers that are due, as far as credits and the send queue allow.
     *
     * @return true if the fence may have moved, so that the stream may take more bytes
     */
    public boolean sendPending() {
        if (stream.hasEnded()) {
            return false;
        }
        pendingReleases.removeIf(
                note -> (transfers == null || !transfers.isUsing(note.grant())) && unsentNotes.add(note));
        boolean moved = false;
        while (!unsentNotes.isEmpty() && stream.interleaver().send(unsentNotes.element())) {
            unsentNotes.remove();
            moved = true;
        }
        try {
            if (transfers != null && transfers.post()) {
                host.notifyLater();
                moved = true;
            }
        } catch (RuntimeException e) {
            // Part of a write may have left, and the peer would take later bytes as proof of all of it.
            stream.reset(Transfer.bufferMisused(e));
            return false;
        }
        updateFence();
        host.onStreamChanged();
        return moved;
    }

    /**
     * Stops the stream's bytes at the next transfer's offset, or at once while a note is queued. After the output has
     * ended, notes no longer hold back its last bytes.
     */
    private void updateFence() {
        long next = transfers == null ? SendInterleaver.NO_FENCE : transfers.fence();
        stream.interleaver().setFence(unsentNotes.isEmpty() || outputEnded ? Math.min(next, finalFence) : 0);
    }

    /**
     * Refuses further transfers because no more bytes will be written, and fails those that are not yet fully posted.
     */
    public void endOutput() {
        if (!outputEnded && !stream.hasEnded()) {
            outputEnded = true;
            if (transfers != null) {
                finalFence = transfers.fence();
                transfers.stop(new ClosedChannelException());
                host.notifyLater();
            }
            updateFence();
        }
    }

    @Override
    public @Nullable Object onNote(Note note) throws ProtocolException {
        switch (note.type()) {
            case GRANT -> peerGrants.add(note.grant());
            case REVOKE -> onRevoked(note);
            case RELEASED -> grants.onReleased(note);
            case WRITTEN -> {
                return grants.onWritten(note);
            }
        }
        if (peerGrants.size() > Grants.LIMIT || pendingReleases.size() + unsentNotes.size() > 4 * Grants.LIMIT) {
            throw new ProtocolException(
                    "the peer has exposed or revoked more than " + Grants.LIMIT + " regions at once");
        }
        return null;
    }

    /** Fails the grant's transfers that have not begun, and prepares the answer, which waits for those that have. */
    private void onRevoked(Note note) {
        if (peerGrants.remove(note.grant()) && transfers != null) {
            transfers.cancel(
                    transfer -> transfer.key.grant() == note.grant(),
                    new IOException("the peer has revoked this region"));
        }
        pendingReleases.add(new Note(Note.Type.RELEASED, note.grant(), note.value()));
    }

    /** Handles the completion of the oldest one-sided operation that this end has posted. */
    public void onOneSidedCompleted() {
        requireNonNull(transfers).onOldestPieceDone();
    }

    /**
     * Sends what is due, and completes the promises of finished transfers. That runs application code, so it must not
     * be called while a queue is being read.
     */
    public void dispatch() {
        sendPending();
        if (transfers != null && transfers.completeFinished()) {
            host.notifyLater();
        }
    }

    /** Ends the connection, and returns once the peer can reach no exposed memory. */
    void reset(String reason) {
        stream.reset(new SocketException("Connection reset: " + reason));
        link.closeEndpoint();
    }

    /**
     * Drops the grants and marks the unfinished transfers as failed. The next {@link #dispatch} fails their promises.
     */
    public void onEndpointClosed() {
        endpointClosed = true;
        grants.close();
        if (transfers != null) {
            transfers.close(Diagnosis.ofInterruptedTransfer(stream.failure()));
        }
    }
}
