package dev.nettyrdma.agent.netty;

import static java.util.Objects.requireNonNull;

import dev.nettyrdma.agent.shared.JdkAccess;
import dev.nettyrdma.agent.shared.LibraryFile;
import dev.nettyrdma.carrier.SocketCarrier;
import dev.nettyrdma.channel.FileSink;
import dev.nettyrdma.channel.TransportIoHandler;
import dev.nettyrdma.fabric.Library;
import dev.nettyrdma.loop.Counters;
import dev.nettyrdma.loop.Hints;
import dev.nettyrdma.memory.RegisteredMemory;
import dev.nettyrdma.option.LoopSettings;
import dev.nettyrdma.provider.Catalog;
import dev.nettyrdma.provider.Device;
import dev.nettyrdma.provider.FabricProvider;
import dev.nettyrdma.provider.Provider;
import io.netty.channel.Channel;
import io.netty.channel.IoEventLoop;
import io.netty.channel.IoHandler;
import io.netty.channel.SingleThreadIoEventLoop;
import java.io.IOException;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.channels.FileChannel;
import java.nio.channels.WritableByteChannel;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * What the patches in one copy of Netty call. A hook that meets something it cannot handle returns what Netty made, so that
 * the program runs as it would without the agent. Any thread may call these methods.
 */
public final class Hooks {
    /** Under a lower cap, connections would fall back without a word. */
    private static final long SMALLEST_CAP = 1 << 20;

    private static final VarHandle HANDLER = handlerField();

    private static volatile @Nullable LoopSettings settings;
    private static volatile Consumer<String> notices = line -> {};

    private Hooks() {}

    private static VarHandle handlerField() {
        try {
            return MethodHandles.privateLookupIn(SingleThreadIoEventLoop.class, MethodHandles.lookup())
                    .findVarHandle(SingleThreadIoEventLoop.class, "ioHandler", IoHandler.class);
        } catch (ReflectiveOperationException e) {
            throw new LinkageError("this Netty's event loop is not of the known shape", e);
        }
    }

    /**
     * Reads the settings, and starts to load libfabric in the background if it will be needed.
     *
     * @return the line that says that the agent is at work
     * @throws IllegalArgumentException with the reason, if this Netty is to be left alone
     */
    public static String start(Consumer<String> printer) throws ReflectiveOperationException {
        String misspelt = LoopSettings.misspeltProperty();
        if (misspelt != null) {
            throw new IllegalArgumentException(misspelt);
        }
        LoopSettings read = LoopSettings.of(
                LoopSettings.providersFromProperty("verbs,socket"), LoopSettings.spinTimeFromProperty());
        long cap = RegisteredMemory.requestedCap().orElse(SMALLEST_CAP);
        if (cap < SMALLEST_CAP) {
            throw new IllegalArgumentException(
                    RegisteredMemory.CAP_PROPERTY + " is only " + cap + " bytes; give 1m or more, with its unit");
        }
        List<Provider> providers = read.rules().all();
        if (!SocketCarrier.isOnlyProvider(providers) && !LibraryFile.exists()) {
            throw new IllegalArgumentException(
                    LibraryFile.NAME
                            + " is missing; install the package libfabric1 (Debian, Ubuntu) or libfabric (Fedora, RHEL), or add its directory to LD_LIBRARY_PATH");
        }
        if (!JdkAccess.enableNativeAccess()) {
            throw new IllegalArgumentException("native access is denied; add --enable-native-access=ALL-UNNAMED");
        }
        Hints.turnOff();
        notices = printer;
        settings = read;
        Catalog.prepare(providers).thenRun(() -> {
            LinkageError failure = Library.hasBeenTried() ? Library.failure() : null;
            if (failure != null) {
                printer.accept("only the socket provider can work: " + failure.getMessage());
            }
        });
        boolean lacksDevice = Device.isNonePresent()
                && providers.stream()
                        .anyMatch(provider -> provider instanceof FabricProvider fabric && fabric.usesVerbsDevice());
        return "the agent is on, with " + read.rules() + (lacksDevice ? " (this machine has no RDMA device)" : "");
    }

    /** Puts our handler around a new loop's own, if that is NIO's or epoll's. */
    public static IoHandler wrapHandler(IoHandler stock, IoEventLoop loop) {
        try {
            StockTransport transport = StockTransport.ofHandler(stock);
            if (transport == null) {
                notices.accept(
                        "the loops with " + stock.getClass().getName() + " are left alone; use NIO or epoll for RDMA");
                return stock;
            }
            return new TransportIoHandler(
                    loop,
                    transport.newDelegate(stock),
                    transport.newSockets(),
                    requireNonNull(settings),
                    new Counters());
        } catch (RuntimeException | LinkageError e) {
            notices.accept("a loop is left alone, because of " + e);
            return stock;
        }
    }

    public static IoHandler unwrapHandler(IoHandler handler) {
        return handler instanceof TransportIoHandler ours ? ours.delegate().handler() : handler;
    }

    /** Returns the handler that {@link #wrapHandler} has given a loop, or null. */
    static @Nullable TransportIoHandler handlerOf(Object loop) {
        return loop instanceof SingleThreadIoEventLoop known
                        && (IoHandler) HANDLER.get(known) instanceof TransportIoHandler ours
                ? ours
                : null;
    }

    public static int countChannels(int stock, IoEventLoop loop) {
        TransportIoHandler handler = handlerOf(loop);
        return handler == null ? stock : handler.channelCount();
    }

    /** Lists our channels in place of their hidden sockets. */
    public static Iterator<Channel> listChannels(Iterator<Channel> stock, IoEventLoop loop) {
        TransportIoHandler handler = handlerOf(loop);
        if (handler == null) {
            return stock;
        }
        List<Channel> channels = new ArrayList<>(handler.channels());
        stock.forEachRemaining(channels::add);
        return channels.stream()
                .filter(channel -> !SocketCarrier.isHidden(channel))
                .toList()
                .iterator();
    }

    /**
     * Returns one of our channels in place of a stock TCP channel that a factory has just made.
     *
     * @param context the bootstrap or, from Reactor Netty, the channel's event loop
     */
    public static Channel replaceChannel(Channel stock, @Nullable Object context) {
        try {
            return Replacement.of(stock, context, notices);
        } catch (RuntimeException | LinkageError e) {
            notices.accept("a channel is left alone, because of " + e);
            return stock;
        }
    }

    public static long transferFile(FileChannel file, long position, long count, WritableByteChannel target)
            throws IOException {
        return target instanceof FileSink sink
                ? sink.transferFrom(file, position, count)
                : file.transferTo(position, count, target);
    }
}
