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
import org.jspecify.annotations.Nullable;

/**
 * One-sided access on one connection, made on first use. It orders what goes out: its notes come before any further
 * bytes, and each transfer has its turn at the place in the stream where it was asked for.
 */
public final class OneSidedAccess implements NoteHandler {
    /** What one-sided access needs of the connection that it belongs to. */
    public interface Host {
        Stream stream();

        /** Has {@link OneSidedAccess#dispatch} called on a later turn. */
        void notifyLater();

        /** Says that the stream may have something to send when the turn ends. */
        void onStreamChanged();
    }

    private final RmaLink link;
    private final Host host;
    private final Stream stream;
    private final Grants grants = new Grants(this);
    /** The numbers of the regions that the peer has exposed. */
    private final Set<Long> granted = new HashSet<>();

    private final ArrayDeque<Note> unsentNotes = new ArrayDeque<>();
    /** The answers to revocations that wait for a transfer. */
    private final List<Note> releases = new ArrayList<>();

    private @Nullable Transfers transfers;
    /** Once a transfer has been given up with the output, no byte that was written after it may leave. */
    private long lastOffset = SendInterleaver.NO_FENCE;

    private boolean outputEnded;

    public OneSidedAccess(RmaLink link, Host host) {
        this.link = link;
        this.host = host;
        stream = host.stream();
    }

    /** Gives the peer the use of a region. It still needs the key. */
    public void expose(Region region, Promise<Region.Key> promise) throws IOException {
        checkOpen();
        Exposure.request(link.domain(), region, grants, promise);
    }

    /** Takes over the transfer, unless this fails. It has its turn once the stream has taken this many bytes. */
    public void submit(Transfer transfer, long streamOffset) throws IOException {
        checkOpen();
        if (outputEnded) {
            throw new ClosedChannelException();
        }
        if (!granted.contains(transfer.key.grant())) {
            throw new IOException("the peer has revoked this region, or exposed it on another channel");
        }
        Transfers queue = transfers != null ? transfers : new Transfers(link, stream);
        transfers = queue;
        transfer.streamOffset = streamOffset;
        queue.add(transfer);
        advance();
        host.notifyLater();
    }

    void checkOpen() throws IOException {
        if (stream.hasEnded()) {
            throw new ClosedChannelException();
        }
    }

    /** Queues a note. Nothing is sent here, since this may be called while a queue is being read. */
    void send(Note note) {
        unsentNotes.add(note);
        setFence();
        host.notifyLater();
    }

    /** Sends what has its turn. Returns whether the stream may take more bytes than before. */
    public boolean advance() {
        if (stream.hasEnded()) {
            return false;
        }
        releases.removeIf(note -> (transfers == null || !transfers.isUsing(note.region())) && unsentNotes.add(note));
        boolean moved = false;
        while (!unsentNotes.isEmpty() && stream.interleaver().send(unsentNotes.element())) {
            unsentNotes.remove();
            moved = true;
        }
        if (transfers != null && transfers.post()) {
            host.notifyLater();
            moved = true;
        }
        setFence();
        host.onStreamChanged();
        return moved;
    }

    private void setFence() {
        long next = transfers == null ? SendInterleaver.NO_FENCE : transfers.fence();
        stream.interleaver().setFence(unsentNotes.isEmpty() || outputEnded ? Math.min(next, lastOffset) : 0);
    }

    /** No more bytes will be written. The transfers that cannot be posted at once fail. */
    public void endOutput() {
        if (!outputEnded && !stream.hasEnded()) {
            outputEnded = true;
            if (transfers != null) {
                lastOffset = transfers.fence();
                transfers.stop(new ClosedChannelException());
                host.notifyLater();
            }
            setFence();
        }
    }

    @Override
    public @Nullable Object onNote(Note note) throws ProtocolException {
        switch (note.type()) {
            case GRANT -> granted.add(note.region());
            case REVOKE -> onRevoked(note);
            case RELEASED -> grants.onReleased(note);
            case WRITTEN -> {
                return grants.onWritten(note);
            }
        }
        if (granted.size() > Grants.LIMIT || releases.size() + unsentNotes.size() > 4 * Grants.LIMIT) {
            throw new ProtocolException(
                    "the peer has exposed or revoked more than " + Grants.LIMIT + " regions at once");
        }
        return null;
    }

    private void onRevoked(Note note) {
        if (granted.remove(note.region()) && transfers != null) {
            transfers.cancel(
                    transfer -> transfer.key.grant() == note.region(),
                    new IOException("the peer has revoked this region"));
        }
        releases.add(new Note(Note.Type.RELEASED, note.region(), note.value()));
    }

    public void onAccessed() {
        requireNonNull(transfers).onOldestPieceDone();
    }

    /** Calls the application. */
    public void dispatch() {
        advance();
        if (transfers != null) {
            transfers.completeFinished();
        }
    }

    void reset(String reason) {
        stream.reset(new SocketException("Connection reset: " + reason));
    }

    public void onLinkClosed() {
        grants.close();
        if (transfers != null) {
            transfers.close(Diagnosis.ofCutTransfer(stream.failure()));
        }
    }
}
