package dev.nettyrdma;

import static java.util.Objects.requireNonNull;

import dev.nettyrdma.loop.LoopTasks;
import dev.nettyrdma.provider.Providers;
import dev.nettyrdma.rma.Region;
import dev.nettyrdma.rma.Transfer;
import dev.nettyrdma.stream.Source;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelOption;
import io.netty.channel.ChannelPromise;
import io.netty.channel.DefaultChannelPromise;
import io.netty.channel.EventLoop;
import io.netty.channel.socket.ChannelInputShutdownReadComplete;
import io.netty.channel.socket.ChannelOutputShutdownException;
import io.netty.channel.socket.SocketChannel;
import io.netty.util.ReferenceCountUtil;
import io.netty.util.concurrent.ImmediateEventExecutor;
import io.netty.util.concurrent.Promise;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.SocketException;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Future;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * Carries a channel through another, hidden one, which may be on any loop. The hidden channel's loop writes the volatile
 * fields and adds to the queue; the rest belongs to the outer channel's loop.
 */
final class ChannelCarrier extends ChannelInboundHandlerAdapter implements Carrier {
    private static final int MAX_UNRELEASED_BYTES = 256 << 10;
    private static final int COPY_BYTES = 64 << 10;
    private static final int MIN_SLICE_BYTES = 16 << 10;
    private static final List<ChannelOption<?>> FORWARDED = List.of(
            ChannelOption.SO_RCVBUF,
            ChannelOption.SO_LINGER,
            ChannelOption.SO_SNDBUF,
            ChannelOption.SO_KEEPALIVE,
            ChannelOption.SO_REUSEADDR,
            ChannelOption.TCP_NODELAY,
            ChannelOption.IP_TOS,
            RdmaChannelOption.LIVENESS_TIMEOUT_MILLIS);

    private final RdmaChannel outer;
    private final SocketChannel inner;
    private final CallOrder calls;
    private final String provider;
    /** Buffers, and the events between them. */
    private final Queue<Object> input = new ConcurrentLinkedQueue<>();

    private final AtomicBoolean notificationQueued = new AtomicBoolean();
    private final AtomicBoolean readRequested = new AtomicBoolean();

    private volatile long releasedBytes;
    private volatile boolean inputEnded;
    private volatile boolean discarding;
    private volatile @Nullable IOException failure;
    private volatile @Nullable IOException writeFailure;
    private volatile boolean twinBroken;
    private long firstByte;
    private long takenBytes;
    private boolean writing;
    private @Nullable Future<?> heartbeat;

    private ChannelCarrier(RdmaChannel outer, SocketChannel inner, String provider) {
        this.outer = outer;
        this.inner = inner;
        calls = new CallOrder(inner);
        this.provider = provider;
        inner.config().setAllowHalfClosure(true).setAutoRead(false).setAutoClose(false);
        configure();
        inner.pipeline().addLast(this);
    }

    static ChannelCarrier overSocket(RdmaChannel outer, SocketChannel socket) {
        return new ChannelCarrier(outer, socket, Providers.SOCKET.toString());
    }

    /** Leaves a channel's connection with a twin on its own loop, and returns what leads there. */
    static ChannelCarrier relay(RdmaChannel outer, StreamCarrier connection, EventLoop home) {
        ChannelCarrier relay = new ChannelCarrier(outer, new RdmaChannel(connection, outer), connection.provider());
        relay.firstByte = outer.takenBytes();
        relay.takenBytes = relay.firstByte;
        home.register(relay.newPromise()).addListener(registered -> {
            if (!registered.isSuccess()) {
                relay.onInnerClosed();
            }
        });
        relay.send(Unpooled.EMPTY_BUFFER); // Its promise tells when the sends from before the move have finished.
        return relay;
    }

    @Override
    public String provider() {
        return provider;
    }

    @Override
    public @Nullable InetSocketAddress localAddress() {
        return inner.localAddress();
    }

    @Override
    public void configure() {
        if (inner.isOpen()) {
            FORWARDED.forEach(option -> outer.options().forwardIfSet(option, inner.config()));
            inner.config().setAllocator(outer.alloc());
        }
    }

    @Override
    public void notifyLater() {
        if (!notificationQueued.getAndSet(true) && !LoopTasks.later(outer.eventLoop(), this::notifyNow)) {
            notificationQueued.set(false);
        }
    }

    private void notifyNow() {
        notificationQueued.set(false);
        if (outer.eventLoop().inEventLoop()) {
            outer.onCarrierChange();
        } else {
            notifyLater(); // The channel has moved on.
        }
    }

    /** A loop that is shutting down runs no timers, but then it asks by itself. */
    @Override
    public void setHeartbeat(boolean on) {
        if (heartbeat != null) {
            heartbeat.cancel(false);
        }
        heartbeat = on && !outer.eventLoop().isShuttingDown()
                ? outer.eventLoop().scheduleAtFixedRate(this::notifyLater, 1, 1, TimeUnit.SECONDS)
                : null;
    }

    @Override
    public boolean hasInput() {
        return !discarding && !input.isEmpty();
    }

    @Override
    public @Nullable Object readEvent() {
        return input.peek() instanceof RdmaWriteEvent ? input.poll() : null;
    }

    @Override
    public @Nullable ByteBuf read() {
        return input.peek() instanceof ByteBuf ? (ByteBuf) input.poll() : null;
    }

    @Override
    public void readInto(ByteBuf target) {
        while (target.isWritable() && input.peek() instanceof ByteBuf oldest) {
            target.writeBytes(oldest, Math.min(oldest.readableBytes(), target.writableBytes()));
            if (!oldest.isReadable()) {
                input.remove();
                oldest.release();
            }
        }
    }

    @Override
    public void onReadComplete() {
        if (input.isEmpty() && outer.isReading() && !readRequested.getAndSet(true)) {
            try {
                inner.read();
            } catch (RejectedExecutionException e) {
                // That loop has ended, and has told of it through its close.
            }
        }
    }

    @Override
    public void shutdownInput() {
        discard();
        if (!inner.eventLoop().isShuttingDown()) {
            inner.config().setAutoRead(true);
        }
    }

    private void discard() {
        discarding = true;
        for (Object message = input.poll(); message != null; message = input.poll()) {
            ReferenceCountUtil.release(message);
        }
    }

    @Override
    public boolean hasInputEnded() {
        return inputEnded;
    }

    @Override
    public @Nullable IOException failure() {
        return failure;
    }

    @Override
    public boolean isBroken() {
        return failure != null || twinBroken;
    }

    @Override
    public void write(Source source) throws IOException {
        IOException broken = failure != null ? failure : writeFailure;
        if (broken != null && (source.hasData() || releasedBytes < takenBytes)) {
            throw broken;
        }
        writing = true;
        try {
            // A socket releases bytes as it goes, and could keep this busy for as long as there are any.
            for (int rounds = outer.config().getWriteSpinCount(); rounds > 0; rounds--) {
                long before = takenBytes;
                copy(source, oldestByte() + MAX_UNRELEASED_BYTES);
                if (takenBytes == before) {
                    return;
                }
            }
            notifyLater();
        } finally {
            writing = false;
        }
    }

    @Override
    public void writeLast(Source source) throws IOException {
        write(source);
        if (finishesWrites()) {
            copy(source, oldestByte() + OptionTable.DEFAULT_WINDOW);
        }
    }

    /** Returns the offset of the oldest byte that this has passed on, and the hidden channel still holds. */
    private long oldestByte() {
        return Math.max(firstByte, releasedBytes);
    }

    /** What a kernel has not taken at once, its peer has no room for. */
    @Override
    public boolean finishesWrites() {
        return inner instanceof RdmaChannel || !calls.runsAtOnce();
    }

    private void copy(Source source, long limit) throws IOException {
        while (takenBytes < limit && source.hasData()) {
            ByteBuf piece = source.buffer();
            if (piece != null && (source.remaining() >= MIN_SLICE_BYTES || source.remaining() == source.sizeHint())) {
                int length = Math.min(source.remaining(), MAX_UNRELEASED_BYTES);
                ByteBuf slice = piece.retainedSlice(source.index(), length);
                source.skip(length);
                send(slice);
                continue;
            }
            ByteBuf copy = inner.alloc().directBuffer(Math.min(COPY_BYTES, source.sizeHint()));
            try {
                for (int before = -1; copy.isWritable() && copy.writerIndex() > before && source.hasData(); ) {
                    before = copy.writerIndex();
                    source.copyTo(copy, copy.writableBytes());
                }
            } finally {
                limit = copy.isReadable() ? limit : 0;
                send(copy);
            }
        }
    }

    private void send(ByteBuf buffer) {
        takenBytes += buffer.readableBytes();
        long end = takenBytes;
        ChannelPromise promise = newPromise().addListener(written -> {
            if (written.isSuccess()) {
                releasedBytes = end;
            } else if (written.cause() instanceof RejectedExecutionException) {
                onInnerClosed();
            } else if (writeFailure == null) {
                twinBroken = inner instanceof RdmaChannel twin
                        && twin.isActive()
                        && twin.carrier().isBroken();
                Throwable cause = written.cause();
                boolean wrapped = cause instanceof ChannelOutputShutdownException && cause.getCause() != null;
                writeFailure = asIoException(wrapped ? requireNonNull(cause.getCause()) : cause);
            }
            if (!written.isSuccess() || !outer.eventLoop().inEventLoop() || !writing) {
                notifyLater();
            }
        });
        calls.run(() -> inner.writeAndFlush(buffer, promise));
    }

    @Override
    public long takenBytes() {
        return takenBytes;
    }

    @Override
    public long releasedBytes() {
        return releasedBytes;
    }

    @Override
    public void shutdownOutput() {
        calls.run(inner::shutdownOutput);
    }

    @Override
    public void expose(Region region, Promise<Region.Key> promise) {
        RdmaChannel twin = twin();
        calls.run(() -> OneSidedCalls.expose(twin, region, promise));
    }

    @Override
    public void submit(Transfer transfer, FlushedWrites flushed) throws IOException {
        RdmaChannel twin = twin();
        // The twin keeps the order, so it must have the earlier bytes first, however many they are.
        copy(flushed, flushed.flushedBytes());
        calls.run(() -> OneSidedCalls.submit(twin, transfer));
    }

    private RdmaChannel twin() {
        if (inner instanceof RdmaChannel twin) {
            return twin;
        }
        throw Providers.SOCKET.noOneSidedAccess();
    }

    @Override
    public void close(Runnable onClosed) {
        discard();
        calls.run(() -> inner.close(newPromise()).addListener(closed -> onClosed.run()));
    }

    @Override
    public void suspend() {
        // A channel that is not registered ignores what it is told.
    }

    @Override
    public Carrier resume(EventLoop loop) {
        return this;
    }

    @Override
    public void handlerAdded(ChannelHandlerContext ctx) {
        inner.closeFuture().addListener(closed -> onInnerClosed()); // channelInactive needs a loop that takes tasks.
    }

    @Override
    public void channelRead(ChannelHandlerContext ctx, Object message) {
        input.add(message);
        if (discarding) {
            discard();
        }
    }

    @Override
    public void channelReadComplete(ChannelHandlerContext ctx) {
        readRequested.set(false);
        if (outer.eventLoop().inEventLoop()) {
            outer.onCarrierChange();
        } else {
            notifyLater();
        }
    }

    @Override
    public void userEventTriggered(ChannelHandlerContext ctx, Object event) {
        if (event instanceof ChannelInputShutdownReadComplete) {
            inputEnded = true;
            notifyLater();
        } else if (event instanceof RdmaWriteEvent) {
            channelRead(ctx, event);
        }
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext ctx, Throwable cause) {
        fail(cause);
    }

    private void onInnerClosed() {
        fail(new SocketException("Connection closed with the event loop that it was made on"));
    }

    /** A promise whose listeners run even if the hidden channel's loop has ended. */
    private ChannelPromise newPromise() {
        return new DefaultChannelPromise(inner, ImmediateEventExecutor.INSTANCE);
    }

    private void fail(Throwable cause) {
        if (failure == null) {
            failure = asIoException(cause);
        }
        notifyLater();
    }

    private static IOException asIoException(Throwable cause) {
        return cause instanceof IOException exception ? exception : new IOException(cause);
    }
}
