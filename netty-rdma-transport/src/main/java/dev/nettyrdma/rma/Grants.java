package dev.nettyrdma.rma;

import static java.util.Objects.requireNonNull;

import dev.nettyrdma.fabric.Secrets;
import dev.nettyrdma.stream.Note;
import java.io.IOException;
import java.net.ProtocolException;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The regions that this end has exposed on one connection. It sends their {@code GRANT} and {@code REVOKE} notes, and
 * checks the peer's {@code RELEASED} and {@code WRITTEN} notes against them. It belongs to the connection's loop.
 */
final class Grants {
    /** The most grants that may be open at once in each direction. It bounds the state that a peer can make us keep. */
    static final int LIMIT = 1 << 16;

    private final OneSidedAccess owner;
    private final Map<Exposure, Grant> byExposure = new HashMap<>();
    private final Map<Long, Grant> byNumber = new HashMap<>();

    /**
     * The latest grant's number. Numbers start at random, so that a grant from another connection matches none here.
     */
    private long lastNumber = Secrets.next();

    private static final class Grant {
        final Exposure exposure;
        final long number;

        /**
         * The random value that the peer's {@code RELEASED} must repeat, or null if no answer is due. The peer cannot
         * guess it, so a correct answer proves that the peer has read the {@code REVOKE} and all that was sent before.
         */
        @Nullable
        Long challenge;

        Grant(Exposure exposure, long number) {
            this.exposure = exposure;
            this.number = number;
        }
    }

    Grants(OneSidedAccess owner) {
        this.owner = owner;
    }

    /** Grants the peer an exposure, unless it already has it, and returns the grant's number. */
    long add(Exposure exposure) throws IOException {
        owner.checkOpen();
        Grant grant = byExposure.get(exposure);
        if (grant == null) {
            if (byExposure.size() == LIMIT) {
                throw new IOException(LIMIT + " regions are exposed on this channel already; revoke some");
            }
            grant = new Grant(exposure, ++lastNumber);
            byExposure.put(exposure, grant);
            byNumber.put(grant.number, grant);
            owner.queueNote(new Note(Note.Type.GRANT, grant.number, 0));
        }
        return grant.number;
    }

    /** Asks the peer to stop using an exposure. The grant stays, for the peer's last notices, until it is removed. */
    void revoke(Exposure exposure) {
        Grant grant = requireNonNull(byExposure.get(exposure));
        long challenge = Secrets.next();
        grant.challenge = challenge;
        owner.queueNote(new Note(Note.Type.REVOKE, grant.number, challenge));
    }

    boolean isEmpty() {
        return byNumber.isEmpty();
    }

    void remove(Exposure exposure) {
        byNumber.remove(requireNonNull(byExposure.remove(exposure)).number);
    }

    void onReleased(Note note) throws ProtocolException {
        Grant grant = byNumber.get(note.grant());
        if (grant == null || grant.challenge == null || grant.challenge != note.value()) {
            throw new ProtocolException("the peer released a region that it was not asked to");
        }
        grant.challenge = null;
        grant.exposure.onReleased(this);
    }

    /** Checks that a write notice lies within a writable grant, and returns the event for the pipeline. */
    Object onWritten(Note note) throws ProtocolException {
        Grant grant = byNumber.get(note.grant());
        Region region = grant == null ? null : grant.exposure.region;
        if (region == null
                || !region.writable
                || note.offset() < 0
                || note.length() < 0
                || note.offset() > region.length - note.length()) {
            throw new ProtocolException("the peer gave notice of a write outside the regions that it may write");
        }
        return region.notices.event(note.offset(), note.length(), note.value());
    }

    void reset(String reason) {
        owner.reset(reason);
    }

    /**
     * Drops every grant once the endpoint is closed. No operation of this peer's can reach the memory any more, so
     * revocations stop waiting for it.
     */
    void close() {
        byExposure.keySet().forEach(exposure -> exposure.onClosed(this));
        byExposure.clear();
        byNumber.clear();
    }
}
