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

/** This end's reads and writes of its peer's regions, in the order of their calls. */
final class Transfers {
    /** The other half of the send queue is left to frames. */
    private static final int MAX_PIECES = Geometry.DEFAULT.queueDepth() / 2;

    private static final int MAX_PIECE_BYTES = 1 << 20;

    private final LoopDomain domain;
    private final RmaLink link;
    private final Stream stream;
    private final ArrayDeque<Transfer> waiting = new ArrayDeque<>();
    /** Those that have been started or given up, and whose promises are open. */
    private final ArrayDeque<Transfer> started = new ArrayDeque<>();

    private final ArrayDeque<Piece> pieces = new ArrayDeque<>();
    /** Carries pieces when memory is short, so that a transfer slows down and does not fail. */
    private final SpareBuffer spare;

    /** The bounce buffer stands in for memory that the device cannot reach. */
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

    void add(Transfer transfer) {
        waiting.add(transfer);
    }

    /** Returns the offset in the stream at which the next transfer has its turn. */
    long fence() {
        Transfer next = waiting.peek();
        return next == null ? SendInterleaver.NO_FENCE : next.streamOffset;
    }

    /** Posts what has its turn and finds room. Returns whether the fence has moved. */
    boolean post() {
        boolean moved = false;
        for (Transfer next = waiting.peek(); next != null && post(next); next = waiting.peek()) {
            next.posted = true;
            started.add(waiting.remove());
            moved = true;
        }
        return moved;
    }

    private boolean post(Transfer transfer) {
        SendInterleaver interleaver = stream.interleaver();
        // Once begun, a transfer must not depend on the peer's reader: a revocation waits for it.
        if (stream.takenBytes() < transfer.streamOffset
                || (transfer.notice != null && !interleaver.hasRoomForNotice())) {
            return false;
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

    private boolean postPiece(Transfer transfer, SendInterleaver interleaver) {
        ByteBuf buffer = transfer.buffer;
        int start = transfer.postedBytes;
        int length = Math.min(transfer.length - start, Math.min(MAX_PIECE_BYTES, domain.maxMessageSize()));
        long descriptor = domain.register(buffer);
        ChunkBuffer bounce = descriptor == Pool.Registrar.REFUSED ? takeBounceBuffer(length) : null;
        if ((bounce == null && descriptor == Pool.Registrar.REFUSED) || !interleaver.claimSend()) {
            spare.releaseAny(bounce);
            return false;
        }
        if (bounce != null) {
            length = Math.min(length, bounce.capacity());
            descriptor = bounce.descriptor();
            if (transfer.writes) {
                bounce.setBytes(0, buffer, transfer.index + start, length);
            }
        }
        long address = bounce != null ? bounce.memoryAddress() : buffer.memoryAddress() + transfer.index + start;
        transfer.postedBytes += length;
        transfer.piecesUnderWay++;
        pieces.add(new Piece(transfer, start, length, bounce));
        domain.remoteAccess()
                .between(
                        address,
                        descriptor,
                        transfer.key.address() + transfer.offset + start,
                        transfer.key.key(),
                        length);
        link.access(transfer.writes);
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
            transfer.buffer.setBytes(transfer.index + piece.start, piece.bounce, 0, piece.length);
        }
        spare.releaseAny(piece.bounce);
        transfer.piecesUnderWay--;
        domain.engine()
                .counters()
                .add(transfer.writes ? Counter.ONE_SIDED_BYTES_WRITTEN : Counter.ONE_SIDED_BYTES_READ, piece.length);
    }

    /** Gives up those of the matching transfers that have not begun. */
    void cancel(Predicate<Transfer> which, IOException cause) {
        waiting.removeIf(transfer -> {
            if (transfer.postedBytes > 0 || !which.test(transfer)) {
                return false;
            }
            transfer.failure = cause;
            return started.add(transfer);
        });
    }

    /** Tells whether a transfer has begun to use this grant, and not finished. */
    boolean isUsing(long grant) {
        Transfer next = waiting.peek();
        return (next != null && next.key.grant() == grant)
                || pieces.stream().anyMatch(piece -> piece.transfer.key.grant() == grant);
    }

    /** Posts no more. A transfer that was posted in part fails once those pieces are done. */
    void stop(IOException cause) {
        waiting.forEach(transfer -> transfer.failure = cause);
        started.addAll(waiting);
        waiting.clear();
    }

    /** The endpoint is closed, so the device is done with every buffer. */
    void close(IOException cause) {
        stop(cause);
        for (Piece piece = pieces.poll(); piece != null; piece = pieces.poll()) {
            spare.releaseAny(piece.bounce);
            piece.transfer.piecesUnderWay--;
            piece.transfer.failure = cause;
        }
        spare.close();
    }

    /** Completes promises, which calls the application. */
    void completeFinished() {
        for (Transfer oldest = started.peek(); oldest != null && oldest.isFinished(); oldest = started.peek()) {
            started.remove().complete();
        }
    }
}
