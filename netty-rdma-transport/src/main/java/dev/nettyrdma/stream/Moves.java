package dev.nettyrdma.stream;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.net.ProtocolException;
import java.net.SocketException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Takes a {@link Stream} from one link to another, with no byte lost or repeated. Like the stream it is pure state: its
 * {@link Owner} finds the links.
 *
 * <p>Every move takes the same steps, whether the old link works or not:
 *
 * <ol>
 *   <li>The client stops using the old link in both directions, and sends a {@link Resume} on the new one.
 *   <li>The server does likewise when that arrives.
 *   <li>Each end, once it has the other's, sends again what that has missed, from what it has {@link Retained}.
 * </ol>
 *
 * <p>The client may start another move at any point. An end stops using a link only when its turn ends, because a link's
 * events can come in the middle of a write.
 */
public final class Moves {
    /** The first byte of the message in which a server lists its addresses. */
    public static final int OFFER = 2;

    /** Finds links for a stream, and hears what becomes of them. These calls must not run application code. */
    public interface Owner {
        /** Tells whether the stream may leave its link. One that is lost while this is false ends the stream. */
        boolean mayMove();

        /** Tells whether this live leg's disconnect can mean anything other than that the peer has gone. */
        boolean outlives(Leg leg);

        /** Reports that the stream has no link any more. It waits for the next, or for {@link #giveUp}. */
        void onLost(IOException cause, boolean byPeer);

        /** Reports that a leg carries the stream from now on. */
        void onResumed(Leg leg, MoveReason reason);

        /** Passes a client the server's latest {@link #OFFER}. */
        default void onOffer(byte[] message) throws ProtocolException {}

        void onEnded();
    }

    private final Stream stream;
    private final Owner owner;
    private final boolean isClient;
    private final Leg first;
    private final List<Leg> legs = new ArrayList<>(1);
    final Retained retained;

    /** The leg that was live last. A client keeps it open during a move, since the server may still be on it. */
    private Leg lastLive;

    /** The number of the latest move that this end has started or heard of. */
    private int number;

    /** This end's message for the stream's present leg, from the start of a move until the leg is live. */
    private @Nullable Resume resume;

    private boolean resumeSent;

    // The latest message of the client's that a server has yet to act on, and where it arrived.
    private @Nullable Resume request;
    private @Nullable Leg requested;

    private byte @Nullable [] unsentOffer;

    // A loss of the present leg that has yet to be acted on.
    private @Nullable IOException loss;
    private boolean lostByPeer;

    /** While no leg is live: up to where the writer's buffers were free when the last one stopped. */
    private long releasedAtPause = Long.MAX_VALUE;

    Moves(Stream stream, Leg first, Retained retained, boolean isClient, Owner owner) {
        this.stream = stream;
        this.first = first;
        this.retained = retained;
        this.isClient = isClient;
        this.owner = owner;
        lastLive = first;
        legs.add(first);
        first.allowMoves(retained);
    }

    /** Adds a link that the stream may move to. The caller opens the leg, and passes it the peer's hello. */
    public Leg add(Link link, Geometry geometry) {
        Leg leg = stream.newLeg(link, geometry);
        leg.allowMoves(retained);
        leg.sender.hold();
        legs.add(leg);
        return leg;
    }

    /** Closes a leg that the stream is not on. */
    public void drop(Leg leg) {
        if (leg != stream.leg()) {
            close(leg);
        }
    }

    private void close(Leg leg) {
        if (legs.remove(leg)) {
            leg.close();
        }
    }

    /** Returns the leg that the stream is on or is moving to. It is closed while the stream has no link. */
    public Leg current() {
        return stream.leg();
    }

    /** Tells whether a link carries the stream now. */
    public boolean isLive() {
        return stream.leg().live;
    }

    /** Tells whether a link carries the stream, and nothing has happened in this turn that will end that. */
    public boolean isSteady() {
        return isLive() && loss == null && request == null;
    }

    /** Tells whether the peer has closed, so that a better link would be of no use. */
    public boolean isFinal() {
        return stream.control().hasReceived(Frame.FINAL);
    }

    /** Tells whether the stream is in a state in which it has use for another link. */
    public boolean isPossible() {
        return stream.maySend() && owner.mayMove();
    }

    /** Has a server's addresses sent, in place of any that are still waiting for a credit. */
    public void offer(byte[] message) {
        unsentOffer = message;
    }

    /** Starts a client's move to a leg that has connected. A move must be {@linkplain #isPossible possible}. */
    public void start(Leg next, MoveReason reason, boolean keepsFirstLink) {
        Leg left = stream.leg();
        switchTo(next);
        resume = new Resume(++number, stream.inbox().streamOffset(), reason, keepsFirstLink);
        if (left != next && left != lastLive && !(left == first && keepsFirstLink)) {
            close(left);
        }
    }

    private void switchTo(Leg next) {
        Leg left = stream.leg();
        pause();
        if (loss != null && left != next) {
            loss = null;
            close(left);
        }
        next.sender.takeOver(left.sender);
        stream.setLeg(next);
        resumeSent = false;
    }

    /** Stops sending and receiving the stream. */
    public void pause() {
        Leg leg = stream.leg();
        if (leg.live) {
            leg.sender.hold();
            leg.live = false;
            // A send in place may still be reading its buffer, and the peer may still take what it reads.
            long released = leg.sender.releasedBytes();
            releasedAtPause = released < leg.sender.takenBytes() ? released : Long.MAX_VALUE;
            retained.copyShared();
        }
    }

    /** Ends a stream that has no link, or only a silent one, as a disconnect with this cause would end any other. */
    public void giveUp(IOException cause) {
        stream.endByDisconnect(cause);
    }

    /** Handles the payload of a frame that was set aside. */
    void onMessage(Leg leg, byte[] message) throws ProtocolException {
        if (message[0] == Resume.TYPE) {
            onResume(leg, Resume.decode(message));
        } else if (message[0] == OFFER) {
            owner.onOffer(message);
        } // Any other is of a later release.
    }

    private void onResume(Leg leg, Resume theirs) throws ProtocolException {
        if (!isClient) {
            if (theirs.number() - number > 0) {
                number = theirs.number();
                request = theirs;
                requested = leg;
            }
            return;
        }
        Resume ours = resume;
        if (ours != null && resumeSent && leg == stream.leg() && theirs.number() == ours.number()) {
            rewind(theirs.received());
            goLive(ours);
        }
    }

    private void rewind(long offset) throws ProtocolException {
        retained.rewind(offset);
        stream.leg().credits.rewind(offset);
    }

    private void goLive(Resume agreed) {
        Leg leg = stream.leg();
        Leg left = lastLive;
        leg.receipts.resumeAt(retained.confirmedBytes());
        leg.sender.resume();
        leg.live = true;
        lastLive = leg;
        resume = null;
        releasedAtPause = Long.MAX_VALUE;
        stream.onMoved();
        if (left != first) {
            drop(left);
        }
        if (!agreed.keepsFirstLink()) {
            drop(first);
        }
        owner.onResumed(leg, agreed.reason());
    }

    /** Handles a leg's disconnect, and returns false if that is the end of the stream. */
    boolean survives(Leg leg, IOException cause, boolean byPeer) {
        if (leg != stream.leg()) {
            close(leg);
            return true;
        }
        boolean isExit = byPeer && stream.control().hasReceived(Frame.EXITING);
        if (isFinal() || isExit || !isPossible() || (leg.live && !owner.outlives(leg))) {
            return false;
        }
        loss = cause;
        lostByPeer = byPeer;
        return true;
    }

    /** Acts on what has happened during the turn, and sends what is due apart from the stream's own frames. */
    void endTurn() {
        if (request != null) {
            follow(request, requireNonNull(requested));
        }
        IOException cause = loss;
        if (cause != null && !stream.hasEnded()) {
            loss = null;
            pause();
            close(stream.leg());
            owner.onLost(cause, lostByPeer);
        }
        Leg leg = stream.leg();
        Resume own = resume;
        if (own != null && !resumeSent && stream.maySend() && leg.sender.sendAside(own.encode())) {
            resumeSent = true;
            if (!isClient) {
                goLive(own);
            }
        }
        if (unsentOffer != null && leg.live && stream.maySend() && leg.sender.sendAside(unsentOffer)) {
            unsentOffer = null;
        }
        for (int i = 0; i < legs.size(); i++) {
            if (!legs.get(i).live) {
                legs.get(i).endTurnAside();
            }
        }
    }

    /** Has a server follow its client to a leg. */
    private void follow(Resume theirs, Leg next) {
        request = null;
        requested = null;
        if (next.isClosed() || !stream.maySend()) {
            return;
        }
        if (!owner.mayMove()) {
            giveUp(new SocketException("Connection reset: the peer has lost its link while regions were exposed"));
            return;
        }
        Leg left = stream.leg();
        switchTo(next);
        if (left != next && left != lastLive && left != first) {
            close(left);
        }
        try {
            rewind(theirs.received());
            resume = theirs.answer(stream.inbox().streamOffset());
        } catch (ProtocolException e) {
            stream.end(CloseReason.PROTOCOL_ERROR, e);
        }
    }

    /** Returns the offset up to which no move needs the writer's buffers. */
    long releasedBytes() {
        Sender sender = stream.leg().sender;
        long sent = isLive() ? sender.releasedBytes() : Math.min(releasedAtPause, sender.takenBytes());
        return Math.min(sent, retained.firstSharedOffset());
    }

    /** Tells whether only a receipt can let the writer go on, and none has been asked for. */
    boolean needsReceipt() {
        return retained.isFull() && retained.askForReceipt();
    }

    /** Gives back what has been idle, about once a second. Returns true if a receipt is needed for that. */
    boolean trim() {
        for (Leg leg : legs) {
            if (leg != stream.leg()) {
                leg.slots.shrinkIfIdle();
            }
        }
        if (!retained.isStuck() || !retained.isHeavy(stream.leg().geometry.smallSlotSize())) {
            return false;
        }
        retained.copyShared();
        return isLive() && retained.askForReceipt();
    }

    /** Tells whether neither {@link #trim} nor {@link #endTurn} has anything to do. */
    boolean isAtRest() {
        for (int i = 0; i < legs.size(); i++) {
            Leg leg = legs.get(i);
            if (leg.slots.wantsLarge() || leg.owesFrame()) {
                return false;
            }
        }
        return isLive()
                && unsentOffer == null
                && !retained.isHeavy(stream.leg().geometry.smallSlotSize());
    }

    /** Closes every leg, because the stream has ended. */
    void close() {
        releasedAtPause = releasedBytes();
        List.copyOf(legs).forEach(this::close);
        retained.release();
        owner.onEnded();
    }
}
