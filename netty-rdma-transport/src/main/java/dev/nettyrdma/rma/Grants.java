package dev.nettyrdma.rma;

import static java.util.Objects.requireNonNull;

import dev.nettyrdma.fabric.Secrets;
import dev.nettyrdma.stream.Note;
import java.io.IOException;
import java.net.ProtocolException;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The regions that this end has exposed on one connection. */
final class Grants {
    /** The most regions at a time, in each direction. It bounds what a peer can make us remember. */
    static final int LIMIT = 1 << 16;

    private final OneSidedAccess owner;
    private final Map<Exposure, Grant> byExposure = new HashMap<>();
    private final Map<Long, Grant> byNumber = new HashMap<>();
    /** Numbers start at random, so that one from another connection matches none here. */
    private long lastNumber = Secrets.next();

    private static final class Grant {
        final Exposure exposure;
        final long number;
        /** What the peer must answer. It cannot guess that before it has read all that was sent earlier. */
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

    /** Returns the grant's number. */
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
            owner.send(new Note(Note.Type.GRANT, grant.number, 0));
        }
        return grant.number;
    }

    void revoke(Exposure exposure) {
        Grant grant = requireNonNull(byExposure.get(exposure));
        long challenge = Secrets.next();
        grant.challenge = challenge;
        owner.send(new Note(Note.Type.REVOKE, grant.number, challenge));
    }

    void remove(Exposure exposure) {
        byNumber.remove(requireNonNull(byExposure.remove(exposure)).number);
    }

    void onReleased(Note note) throws ProtocolException {
        Grant grant = byNumber.get(note.region());
        if (grant == null || grant.challenge == null || grant.challenge != note.value()) {
            throw new ProtocolException("the peer released a region that it was not asked to");
        }
        grant.challenge = null;
        grant.exposure.onReleased(this);
    }

    /** Returns the reader's event. */
    Object onWritten(Note note) throws ProtocolException {
        Grant grant = byNumber.get(note.region());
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

    /** The endpoint is closed, so nothing of this peer's lands any more. */
    void close() {
        byExposure.keySet().forEach(exposure -> exposure.onClosed(this));
        byExposure.clear();
        byNumber.clear();
    }
}
