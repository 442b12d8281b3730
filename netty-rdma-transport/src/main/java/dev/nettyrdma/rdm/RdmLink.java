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
 * A {@link Link} over a loop's shared reliable-datagram endpoint. A connection on tcp, the control, exchanges the two
 * ends' offers, carries the doorbell, and by its end signals the peer's close or death.
 *
 * <p>Message 0 each way is empty, and shows that the path works: the client sends its own, and the server answers it.
 */
final class RdmLink implements EndpointLink, RdmPeer.Doorbell {
    private static final int BELL_SLOTS = 2;

    private final RegisteredMemory memory = RegisteredMemory.get();
    private final SharedEndpoint endpoint;
    private final MsgLink control;
    private final LinkOwner owner;
    private final long token;
    private final RdmSends sends;

    /** Where the client takes its frames, on the accepting end. It is null on the connecting end. */
    private final @Nullable Offer clientOffer;
    /** Messages that have overtaken an earlier one, or the control's connect, by number. */
    private final @Nullable ByteBuf[] early = new ByteBuf[RdmSends.RING];

    private @Nullable RdmPeer peer;
    private long peerToken;

    /** What came with the control's connect, once that is up. */
    private byte @Nullable [] greeting;

    private int earlyCount;
    private int nextNumber;
    private boolean connected;
    private boolean openingRetired;
    private boolean attended;
    private boolean ringing;
    private boolean ringAgain;
    private boolean closed;

    /** Takes over the control's endpoint, and closes it if this fails. */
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
        control = new MsgLink(domain, controlEndpoint, new Control());
        SpareBuffer spare = IntStream.range(0, BELL_SLOTS).allMatch(slot -> control.postReceive(false))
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
    public FabricProvider provider() {
        return endpoint.provider;
    }

    @Override
    public void connect(InetSocketAddress remote, Hello hello) throws IOException {
        control.connect(remote, withOwnOffer(hello));
    }

    @Override
    public void accept(Hello answer) throws IOException {
        enter(requireNonNull(clientOffer));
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

    private void enter(Offer offer) throws IOException {
        endpoint.resources.checkRoomFor(offer.name());
        peer = endpoint.resources.peer(offer.name());
        peerToken = offer.token();
    }

    /**
     * Returns this link's peer if the message is from it and for this link. Where the provider's word on the sender
     * cannot be trusted, the secret token alone must show both.
     */
    @Nullable
    RdmPeer ownerOf(long tag, long source) {
        RdmPeer own = peer;
        boolean fromPeer = own != null && (own.address == source || !endpoint.provider.reportsTrueSender());
        return fromPeer && Tags.token(tag) == token && !closed ? own : null;
    }

    /** Takes over the buffer. */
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

    private void deliverEarly() {
        byte[] data = greeting;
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
                    enqueue(null, null, 0, 0);
                }
                owner.onConnected(data);
            }
        }
    }

    /** The endpoint's receives are shared, so a slot is only a number. */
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

    /** Only our own memory stays where it is when a retained buffer grows. */
    @Override
    public boolean canSendInPlace(ByteBuf buffer) {
        return buffer.readableBytes() >= endpoint.provider.inPlaceThreshold() && memory.slabOf(buffer) != null;
    }

    /** These providers need no registration. */
    @Override
    public long register(ByteBuf buffer) {
        return 0;
    }

    @Override
    public void send(ByteBuf frame) {
        enqueue((ChunkBuffer) frame, null, 0, 0);
    }

    @Override
    public void send(ByteBuf frame, ByteBuf tail, int index, int length, long descriptor) {
        enqueue((ChunkBuffer) frame, tail, index, length);
    }

    private void enqueue(@Nullable ChunkBuffer frame, @Nullable ByteBuf tail, int index, int length) {
        sends.add(frame, tail, index, length);
        endpoint.countSends(1);
        post();
        attend();
    }

    private void post() {
        RdmPeer target = requireNonNull(peer);
        try {
            for (boolean posted = true; posted && sends.hasUnposted() && !control.isBroken(); ) {
                posted = sends.postNext(target.address, peerToken);
                target.onSend(this, posted);
            }
        } catch (FabricException e) {
            breakWith(Diagnosis.ofBreak(e));
        }
    }

    private void attend() {
        if (!attended) {
            attended = true;
            endpoint.attendTo(this);
        }
    }

    /** Posts what has waited for room, and reports what has finished. Returns how many sends that was. */
    int advance() {
        attended = false;
        if (closed) {
            return 0;
        }
        post();
        if (sends.hasUnposted()) {
            attend();
        }
        return retireSends();
    }

    void onSendFinished(int place) {
        sends.onFinished(place);
        if (!closed) {
            retireSends();
        } else if (!sends.isUnderWay()) {
            endpoint.remove(token);
        }
    }

    private int retireSends() {
        int count = 0;
        for (; sends.retire(); count++) {
            endpoint.countSends(-1);
            if (openingRetired) {
                owner.onSent();
            }
            openingRetired = true;
        }
        return count;
    }

    /** Also fetches credits, because a turn's writes use up this link's small frames quickly. */
    @Override
    public void pollBeforeMerging() {
        control.pollBeforeMerging();
        endpoint.drain(1);
    }

    @Override
    public void ring() {
        ByteBuf bell = ringing ? null : control.newFrame(1);
        ringAgain = ringing;
        if (bell != null) {
            ringing = true;
            control.send(bell.writeByte(0));
        }
    }

    /** The control reports it, once both ends' queues have been drained. */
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
        if (!sends.isUnderWay()) {
            endpoint.remove(token);
        }
        endpoint.onLinkClosed(peer, greeting != null && !connected);
        owner.onLinkClosed();
    }

    /** The endpoint has been closed. */
    void releaseSends() {
        sends.releaseAll();
    }

    private final class Control implements LinkOwner {
        @Override
        public void onConnected(byte[] data) {
            try {
                if (!isAccepting()) {
                    enter(offerIn(data));
                }
            } catch (IOException e) {
                breakWith(e);
                return;
            }
            greeting = data;
            requireNonNull(peer).join(RdmLink.this);
            if (!isAccepting()) {
                enqueue(null, null, 0, 0);
            }
            deliverEarly();
            endpoint.activate();
        }

        private Offer offerIn(byte[] data) throws IOException {
            Offer offer = Hello.decode(data).has(Hello.OTHER_ENDPOINT) ? Offer.decode(data) : null;
            if (offer == null || offer.provider() != endpoint.provider) {
                throw new ProtocolException("the server did not answer with an endpoint on " + endpoint.provider);
            }
            offer.checkReachable();
            return offer;
        }

        @Override
        public void onFrame(ByteBuf bell) {
            control.repostReceive(bell);
            if (greeting != null) {
                endpoint.onHeard(requireNonNull(peer));
                endpoint.activate();
            }
        }

        @Override
        public void onSent() {
            ringing = false;
            if (ringAgain) {
                ring();
            }
        }

        /** The end of the control can overtake the last frames. */
        @Override
        public void onDisconnect(IOException cause) {
            endpoint.drainQueues();
            if (!closed) {
                owner.onDisconnect(cause);
            }
        }

        @Override
        public void onLinkClosed() {
            // Only this link closes it.
        }
    }
}
