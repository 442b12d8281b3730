package dev.nettyrdma.rma;

import dev.nettyrdma.loop.Counter;
import dev.nettyrdma.memory.Budget.Claim;
import dev.nettyrdma.memory.ChunkBuffer;
import dev.nettyrdma.memory.Pool;
import dev.nettyrdma.memory.SpareBuffer;
import dev.nettyrdma.msg.LoopDomain;
import dev.nettyrdma.msg.RmaLink;
import dev.nettyrdma.stream.Geometry;
import dev.nettyrdma.stream.Note;
import dev.nettyrdma.stream.SendInterleaver;
import dev.nettyrdma.stream.Stream;
import io.netty.buffer.ByteBuf;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * The queue of this end's reads and writes on one connection. It posts them in the order of their calls, splits them
 * into pieces, and completes their promises. It belongs to the connection's loop.
 */
final class Transfers {
    /** The most pieces in flight. They may take half of the send queue, and leave the rest to the stream's frames. */
    private static final int MAX_PIECES = Geometry.DEFAULT.queueDepth() / 2;

    private static final int MAX_PIECE_BYTES = 1 << 20;

    private final LoopDomain domain;
    private final RmaLink link;
    private final Stream stream;

    /** The transfers that are not yet fully posted. Only the first can have been posted in part. */
    private final ArrayDeque<Transfer> waiting = new ArrayDeque<>();

    /** The transfers that are fully posted or have failed, and whose promises have yet to be completed. */
    private final ArrayDeque<Transfer> completing = new ArrayDeque<>();

    /** The operations in flight, oldest first, which is the order in which their completions are reported. */
    private final ArrayDeque<Piece> pieces = new ArrayDeque<>();

    /** The bounce buffer of last resort, so that a shortage of memory slows a transfer down and does not fail it. */
    private final SpareBuffer spare;

    /**
     * One posted operation.
     *
     * @param start its offset within the transfer
     * @param bounce the registered buffer that its bytes are copied through, or null if the device can access the
     *     transfer's own buffer
     */
    private record Piece(
            Transfer transfer,
            int start,
            int length,
            @Nullable ChunkBuffer bounce) {}

    Transfers(RmaLink link, Stream stream) throws IOException {
        domain = link.domain();
        this.link = link;
        this.stream = stream;
        spare = domain.reserveSpare();
    }

    boolean isEmpty() {
        return waiting.isEmpty() && completing.isEmpty() && pieces.isEmpty();
    }

    void add(Transfer transfer) {
        waiting.add(transfer);
    }

    /** Returns the stream offset at which the next transfer is to be posted, or {@code NO_FENCE} if none is waiting. */
    long fence() {
        Transfer next = waiting.peek();
        return next == null ? SendInterleaver.NO_FENCE : next.streamOffset;
    }

    /**
     * Posts the transfers whose stream offset has been reached, as far as there is room. Returns true if at least one
     * is now fully posted, which moves the fence.
     */
    boolean post() {
        boolean moved = false;
        for (Transfer next = waiting.peek(); next != null && post(next); next = waiting.peek()) {
            next.fullyPosted = true;
            completing.add(waiting.remove());
            moved = true;
        }
        return moved;
    }

    /** Posts what it can of a transfer. Returns true once all its pieces and its notice are out, or it has failed. */
    private boolean post(Transfer transfer) {
        SendInterleaver interleaver = stream.interleaver();
        // A write with a notice does not begin until the peer's window has room for that notice. A revocation waits for
        // every transfer that has begun, so it would otherwise depend on the peer's application reading.
        if (stream.takenBytes() < transfer.streamOffset
                || (transfer.notice != null && !interleaver.hasRoomForNotice())) {
            return false;
        }
        if (!transfer.begin() || transfer.failure != null) {
            return transfer.failure != null;
        }
        while (transfer.postedBytes < transfer.length) {
            if (pieces.size() == MAX_PIECES || !postPiece(transfer, interleaver)) {
                return false;
            }
        }
        return transfer.notice == null
                || interleaver.send(new Note(
                        Note.Type.WRITTEN, transfer.key.grant(), transfer.offset, transfer.length, transfer.notice));
    }

    /** Posts a transfer's next piece. Returns false if that must wait for a bounce buffer or for the send queue. */
    private boolean postPiece(Transfer transfer, SendInterleaver interleaver) {
        ByteBuf buffer = transfer.buffer;
        int start = transfer.postedBytes;
        int length = Math.min(transfer.length - start, Math.min(MAX_PIECE_BYTES, domain.maxMessageSize()));
        long descriptor = domain.register(buffer);
        ChunkBuffer bounce = descriptor == Pool.Registrar.REFUSED ? takeBounceBuffer(length) : null;
        if ((bounce == null && descriptor == Pool.Registrar.REFUSED) || !interleaver.tryReserveSend()) {
            spare.releaseAny(bounce);
            return false;
        }
        if (bounce != null) {
            length = Math.min(length, bounce.capacity());
            descriptor = bounce.descriptor();
        }
        // The piece is listed first, so that a close frees its bounce buffer even if the application's buffer throws.
        transfer.postedBytes += length;
        transfer.piecesInFlight++;
        pieces.add(new Piece(transfer, start, length, bounce));
        if (bounce != null && transfer.writes) {
            bounce.setBytes(0, buffer, transfer.index + start, length);
        }
        long address = bounce != null ? bounce.memoryAddress() : buffer.memoryAddress() + transfer.index + start;
        domain.remoteAccess()
                .setRanges(
                        address,
                        descriptor,
                        transfer.key.address() + transfer.offset + start,
                        transfer.key.key(),
                        length);
        link.postOneSided(transfer.writes);
        return true;
    }

    private @Nullable ChunkBuffer takeBounceBuffer(int length) {
        ChunkBuffer buffer =
                domain.pool().takeBuffer(length > spare.capacity() ? LoopDomain.LARGE : LoopDomain.SMALL, Claim.GROWTH);
        return buffer != null ? buffer : spare.take();
    }

    void onOldestPieceDone() {
        Piece piece = pieces.remove();
        Transfer transfer = piece.transfer;
        if (piece.bounce != null && !transfer.writes) {
            try {
                transfer.buffer.setBytes(transfer.index + piece.start, piece.bounce, 0, piece.length);
            } catch (RuntimeException e) {
                transfer.failure = Transfer.bufferMisused(e);
            }
        }
        spare.releaseAny(piece.bounce);
        transfer.piecesInFlight--;
        domain.engine()
                .counters()
                .add(transfer.writes ? Counter.ONE_SIDED_BYTES_WRITTEN : Counter.ONE_SIDED_BYTES_READ, piece.length);
    }

    /** Marks as failed the matching transfers of which nothing has been posted yet. */
    void cancel(Predicate<Transfer> which, IOException cause) {
        waiting.removeIf(transfer -> {
            if (transfer.postedBytes > 0 || !which.test(transfer)) {
                return false;
            }
            transfer.failure = cause;
            transfer.unreserve();
            return completing.add(transfer);
        });
    }

    /**
     * Tells whether a transfer that has begun is still using a grant. The grant's transfers that have not begun must
     * have been cancelled.
     */
    boolean isUsing(long grant) {
        Transfer next = waiting.peek();
        return (next != null && next.key.grant() == grant)
                || pieces.stream().anyMatch(piece -> piece.transfer.key.grant() == grant);
    }

    /** Marks every waiting transfer as failed. One that was posted in part fails once those pieces have completed. */
    void stop(IOException cause) {
        waiting.forEach(transfer -> transfer.failure = cause);
        completing.addAll(waiting);
        waiting.clear();
    }

    /**
     * Marks every unfinished transfer as failed, and frees the bounce buffers. The endpoint must be closed, so that the
     * device no longer uses any buffer.
     */
    void close(IOException cause) {
        stop(cause);
        for (Piece piece = pieces.poll(); piece != null; piece = pieces.poll()) {
            spare.releaseAny(piece.bounce);
            piece.transfer.piecesInFlight--;
            piece.transfer.failure = cause;
        }
        spare.close();
    }

    /**
     * Completes the promises of the finished transfers in order, which may run application code. Returns true if a
     * waiting read may have been held up by one of them.
     */
    boolean completeFinished() {
        boolean completed = false;
        for (Transfer oldest = completing.peek(); oldest != null && oldest.isFinished(); oldest = completing.peek()) {
            completing.remove().complete();
            completed = true;
        }
        return completed && !waiting.isEmpty();
    }
}
