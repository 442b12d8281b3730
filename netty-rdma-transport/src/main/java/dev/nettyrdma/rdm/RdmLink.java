package dev.nettyrdma.rdm;

import static java.util.Objects.requireNonNull;

import dev.nettyrdma.fabric.Endpoint;
import dev.nettyrdma.fabric.FabricException;
import dev.nettyrdma.fabric.Library;
import dev.nettyrdma.memory.Budget.Claim;
import dev.nettyrdma.memory.ChunkBuffer;
import dev.nettyrdma.memory.RegisteredMemory;
import dev.nettyrdma.memory.SpareBuffer;
import dev.nettyrdma.msg.EndpointLink;
import dev.nettyrdma.msg.LinkOwner;
import dev.nettyrdma.msg.LoopDomain;
import dev.nettyrdma.msg.MsgLink;
import dev.nettyrdma.provider.Diagnosis;
import dev.nettyrdma.provider.FabricProvider;
import dev.nettyrdma.stream.Hello;
import dev.nettyrdma.stream.Link;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.util.ReferenceCountUtil;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.util.Arrays;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A {@link Link} over a loop's {@link SharedEndpoint}. That endpoint is connectionless, so each link also has a control
 * connection on tcp. It exchanges the two ends' offers, carries the doorbell, and ends when the peer closes or dies.
 *
 * <p>Once the control connection is up, the client sends an empty opening message on the shared endpoint, and the
 * server answers with its own. Each end is connected when it has received the other's, which proves that the path
 * works. Only the loop's thread uses this class.
 */
final class RdmLink implements EndpointLink, RdmPeer.Doorbell {
    private static final int DOORBELL_RECEIVES = 2;

    private final RegisteredMemory memory = RegisteredMemory.get();
    private final SharedEndpoint endpoint;
    private final MsgLink control;
    private final LinkOwner owner;

    /** Identifies this link in the tags of the messages that it receives. */
    private final long token;

    private final RdmSends sends;

    /** The client's offer if this is the accepting end, or null on the connecting end. */
    private final @Nullable Offer clientOffer;

    /** Messages that arrived ahead of an earlier one or before the control connection was up, by sequence number. */
    private final @Nullable ByteBuf[] early = new ByteBuf[RdmSends.CAPACITY];

    private @Nullable RdmPeer peer;
    private long peerToken;

    /** The private data that came with the control connection's handshake, or null until that connection is up. */
    private byte @Nullable [] handshakeData;

    private int earlyCount;

    /** The sequence number of the next message to deliver. */
    private int nextNumber;

    private boolean connected;

    /** Whether the first send has completed. That is the opening message, which is not reported to the owner. */
    private boolean openingMessageRetired;

    private boolean progressScheduled;
    private boolean ringInFlight;

    /** Whether a ring was requested while another was in flight. One more ring then serves all such requests. */
    private boolean ringAgain;

    private boolean closed;

    /** Makes a link. It takes over the endpoint of the control connection, and closes that if this fails. */
    RdmLink(
            SharedEndpoint endpoint,
            LoopDomain domain,
            Endpoint controlEndpoint,
            LinkOwner owner,
            @Nullable Offer clientOffer)
            throws IOException {
        this.clientOffer = clientOffer;
        this.endpoint = endpoint;
        this.owner = owner;
        control = new MsgLink(domain, controlEndpoint, new ControlOwner());
        SpareBuffer spare = IntStream.range(0, DOORBELL_RECEIVES).allMatch(slot -> control.postReceive(false))
                ? SpareBuffer.reserve(endpoint.pool)
                : null;
        if (spare == null) {
            control.close();
            throw SharedEndpoint.outOfMemory();
        }
        token = endpoint.add(this);
        sends = new RdmSends(endpoint, token, spare);
    }

    @Override
    public @Nullable String device() {
        return endpoint.provider.isForOneHost() ? null : endpoint.resources.domainName;
    }

    @Override
    public FabricProvider provider() {
        return endpoint.provider;
    }

    @Override
    public void connect(InetSocketAddress remote, Hello hello) throws IOException {
        control.connect(remote, withOwnOffer(hello));
    }

    @Override
    public void accept(Hello answer) throws IOException {
        addPeer(requireNonNull(clientOffer));
        control.accept(withOwnOffer(answer));
    }

    @Override
    public @Nullable InetSocketAddress localAddress() {
        return control.localAddress();
    }

    private boolean isAccepting() {
        return clientOffer != null;
    }

    private byte[] withOwnOffer(Hello hello) {
        return new Offer(endpoint.provider, Library.versionCode(), token, endpoint.resources.name).encodeAfter(hello);
    }

    private void addPeer(Offer offer) throws IOException {
        endpoint.resources.checkRoomFor(offer.name());
        peer = endpoint.resources.peer(offer.name());
        peerToken = offer.token();
    }

    /**
     * Returns this link's peer if a message is from that peer and for this link, and otherwise null. Where the
     * provider's source address cannot be trusted, the secret token alone decides.
     */
    @Nullable
    RdmPeer peerIfOwns(long tag, long source) {
        RdmPeer own = peer;
        boolean fromPeer = own != null && (own.address == source || !endpoint.provider.reportsTrueSender());
        return fromPeer && Tags.token(tag) == token && !closed ? own : null;
    }

    /** Delivers a message to the owner, or holds it until it is next in sequence. This takes over the buffer. */
    void onMessage(int number, ByteBuf message) {
        int ahead = (number - nextNumber) & Tags.NUMBER_MASK;
        int place = number & (early.length - 1);
        if (ahead >= early.length || early[place] != null) {
            message.release();
            breakWith(new ProtocolException("the peer sent a message out of sequence"));
        } else if (ahead == 0 && connected && earlyCount == 0) {
            nextNumber++;
            owner.onFrame(message);
        } else {
            early[place] = message;
            earlyCount++;
            deliverEarly();
        }
    }

    /**
     * Delivers the held messages that are now in sequence. The first is the opening message, which connects the link.
     */
    private void deliverEarly() {
        byte[] data = handshakeData;
        while (data != null && !closed && early[nextNumber & (early.length - 1)] != null) {
            int place = nextNumber++ & (early.length - 1);
            ByteBuf message = requireNonNull(early[place]);
            early[place] = null;
            earlyCount--;
            if (connected) {
                owner.onFrame(message);
            } else {
                message.release();
                connected = true;
                if (isAccepting()) {
                    enqueue(null);
                }
                owner.onConnected(data);
            }
        }
    }

    /**
     * Posts nothing, because the endpoint's shared receives serve all links. The stream's slots only count messages.
     */
    @Override
    public boolean postReceive(boolean large) {
        return true;
    }

    @Override
    public void repostReceive(ByteBuf frame) {
        frame.release();
    }

    @Override
    public boolean mayLend() {
        return memory.pooled().hasRoom(Claim.OPTIONAL);
    }

    @Override
    public ByteBuf lend(ByteBuf frame, ByteBufAllocator allocator) {
        return ((ChunkBuffer) frame).lend(allocator);
    }

    @Override
    public @Nullable ByteBuf newFrame(int wantedCapacity) {
        return sends.newFrame();
    }

    /**
     * Allows only our own memory. Another allocator's buffer can give up its memory when it grows, even if retained.
     */
    @Override
    public boolean canSendInPlace(ByteBuf buffer, boolean isReply) {
        return buffer.readableBytes() >= endpoint.provider.inPlaceThreshold() && memory.slabOf(buffer) != null;
    }

    /** Returns a dummy descriptor, because these providers need no registration. */
    @Override
    public long register(ByteBuf buffer) {
        return 0;
    }

    /** Allows one attached range, which ends its frame. These providers' frames are too small for more to pay. */
    @Override
    public int maxPieces() {
        return 2;
    }

    @Override
    public void attach(ByteBuf frame, ByteBuf buffer, int index, int length, long descriptor) {
        sends.setNextTail(buffer, index, length);
    }

    @Override
    public void send(ByteBuf frame) {
        enqueue((ChunkBuffer) frame);
    }

    /** Queues a message and tries to post it. A null frame stands for the empty opening message. */
    private void enqueue(@Nullable ChunkBuffer frame) {
        sends.add(frame);
        endpoint.countSends(1);
        post();
        scheduleProgress();
    }

    private void post() {
        RdmPeer target = requireNonNull(peer);
        try {
            for (boolean posted = true; posted && sends.hasUnposted() && !control.isBroken(); ) {
                posted = sends.postNext(target.address, peerToken);
                target.onSend(this, posted);
            }
        } catch (FabricException e) {
            breakWith(Diagnosis.ofConnectionLoss(e));
        }
    }

    private void scheduleProgress() {
        if (!progressScheduled) {
            progressScheduled = true;
            endpoint.scheduleProgress(this);
        }
    }

    /** Posts the sends that were waiting for room, and reports the finished ones. Returns how many had finished. */
    int progress() {
        progressScheduled = false;
        if (closed) {
            return 0;
        }
        post();
        if (sends.hasUnposted()) {
            scheduleProgress();
        }
        return retireSends();
    }

    /** Handles a send's completion. A closed link leaves the endpoint's table when its last send has completed. */
    void onSendFinished(int place) {
        sends.onFinished(place);
        if (!closed) {
            retireSends();
        } else if (!sends.hasInFlight()) {
            endpoint.remove(token);
        }
    }

    private int retireSends() {
        int count = 0;
        for (; sends.retire(); count++) {
            endpoint.countSends(-1);
            if (openingMessageRetired) {
                owner.onSent();
            }
            openingMessageRetired = true;
        }
        return count;
    }

    /**
     * Reads the control connection to learn whether the peer is still there, and the shared endpoint to pick up credits.
     * This link's frames are small, so the writes of one turn can use up all its slots.
     */
    @Override
    public void pollBeforeMerging(boolean shortOfSlots) {
        control.pollBeforeMerging(false);
        endpoint.drain(1);
    }

    @Override
    public void ring() {
        ByteBuf bell = ringInFlight ? null : control.newFrame(1);
        ringAgain = ringInFlight;
        if (bell != null) {
            ringInFlight = true;
            control.send(bell.writeByte(0));
        }
    }

    /**
     * Breaks the link by breaking its control connection. The owner is told later, once the queues of both the control
     * connection and the shared endpoint have been drained.
     */
    void breakWith(IOException cause) {
        if (!closed) {
            control.breakWith(cause);
        }
    }

    @Override
    public void close() {
        closed = true;
        control.close();
        if (peer != null) {
            peer.leave(this);
            if (!isAccepting() && !connected) {
                peer.onConnectFailed();
            }
        }
        Arrays.stream(early).forEach(ReferenceCountUtil::release);
        endpoint.countSends(-sends.unfinished());
        sends.close();
        if (!sends.hasInFlight()) {
            endpoint.remove(token);
        }
        endpoint.onLinkClosed(peer, handshakeData != null && !connected);
        owner.onLinkClosed();
    }

    /** Frees the buffers of the sends that never completed. Call this only once the shared endpoint is closed. */
    void releaseSends() {
        sends.releaseAll();
    }

    /** Handles the events of the control connection. Each frame on it is a ring of the doorbell. */
    private final class ControlOwner implements LinkOwner {
        @Override
        public void onConnected(byte[] data) {
            try {
                if (!isAccepting()) {
                    addPeer(offerIn(data));
                }
            } catch (IOException e) {
                breakWith(e);
                return;
            }
            handshakeData = data;
            requireNonNull(peer).join(RdmLink.this);
            if (!isAccepting()) {
                enqueue(null);
            }
            deliverEarly();
            endpoint.activate();
        }

        private Offer offerIn(byte[] data) throws IOException {
            Offer offer = Hello.decode(data).has(Hello.HAS_OFFER) ? Offer.decode(data) : null;
            if (offer == null || offer.provider() != endpoint.provider) {
                throw new ProtocolException("the server did not answer with an endpoint on " + endpoint.provider);
            }
            offer.checkReachable();
            return offer;
        }

        @Override
        public void onFrame(ByteBuf bell) {
            control.repostReceive(bell);
            if (handshakeData != null) {
                endpoint.onPeerActive(requireNonNull(peer));
                endpoint.activate();
            }
        }

        @Override
        public void onSent() {
            ringInFlight = false;
            if (ringAgain) {
                ring();
            }
        }

        /** Reads the shared endpoint before reporting the disconnect, which can arrive ahead of the last frames. */
        @Override
        public void onDisconnect(IOException cause) {
            endpoint.drainQueues();
            if (!closed) {
                owner.onDisconnect(cause);
            }
        }

        @Override
        public void onLinkClosed() {
            // Only RdmLink closes the control connection, so there is nothing to report.
        }

        @Override
        public void onEndpointClosed() {
            if (closed) { // Otherwise the link's constructor has failed.
                owner.onEndpointClosed();
            }
        }
    }
}
