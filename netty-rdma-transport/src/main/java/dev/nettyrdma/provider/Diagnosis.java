package dev.nettyrdma.provider;

import static dev.nettyrdma.provider.OpenFiles.suspectBefore;

import dev.nettyrdma.fabric.Errno;
import dev.nettyrdma.fabric.FabricException;
import dev.nettyrdma.fabric.Info;
import dev.nettyrdma.fabric.SpareDescriptors;
import dev.nettyrdma.memory.ByteSize;
import dev.nettyrdma.memory.RegisteredMemory;
import dev.nettyrdma.stream.Rejection;
import java.io.IOException;
import java.net.BindException;
import java.net.ConnectException;
import java.net.NoRouteToHostException;
import java.net.ProtocolException;
import java.net.SocketException;
import java.nio.channels.ClosedChannelException;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Turns libfabric's error codes into the exceptions that TCP would give, with a cause and a remedy. */
public final class Diagnosis {
    /** The advice that is left when the cause is unknown. */
    static final String MORE = "FI_LOG_LEVEL=info makes libfabric say more";

    private Diagnosis() {}

    /** Narrows down {@code FI_ENODATA}, which stands for nearly everything, by asking for less. This blocks. */
    static String ofAbsence(FabricProvider provider) {
        try (Info hints = Info.hints(provider.fabricName())) {
            hints.resolve().close();
            return provider.whyNoEndpoints();
        } catch (FabricException e) {
            String filter = System.getenv("FI_PROVIDER");
            if (filter != null && isHidden(provider, filter)) {
                return "FI_PROVIDER=" + filter + " hides it; unset that variable";
            }
            return provider.whyMissing();
        }
    }

    private static boolean isHidden(FabricProvider provider, String filter) {
        boolean excludes = filter.startsWith("^");
        return List.of(filter.substring(excludes ? 1 : 0).split("[,;]", -1)).stream()
                        .anyMatch(provider.fabricName().split(";", -1)[0]::equalsIgnoreCase)
                == excludes;
    }

    /** Explains a failed bind to an address of the kernel's own IP stack. */
    public static IOException ofBind(FabricException error) {
        return ofBind(error, () -> "no interface has that address");
    }

    /** Explains a failed bind. The supplier has the words for an address that the provider does not know as its own. */
    static IOException ofBind(FabricException error, Supplier<String> whyNotLocal) {
        String remedy = switch (error.errno()) {
            case ADDRESS_IN_USE -> "another listener has that port";
            case ACCESS_DENIED -> "ports below 1024 need CAP_NET_BIND_SERVICE";
            case NO_DEVICE, ADDRESS_NOT_AVAILABLE -> whyNotLocal.get();
            default -> remedy(error);
        };
        return because(new BindException(error.getMessage() + "; " + remedy), error);
    }

    /** The data is what came with a refusal. */
    public static IOException ofConnect(FabricException error, FabricProvider provider, byte[] data) {
        String said = error.getMessage() + "; ";
        return because(
                switch (error.errno()) {
                    case REFUSED -> {
                        String rejection = Rejection.describe(data);
                        yield new ConnectException("Connection refused: "
                                + (rejection != null
                                        ? rejection
                                        : said + "check that a netty-rdma server listens there on " + provider));
                    }
                    case UNREACHABLE, NO_DEVICE ->
                        new NoRouteToHostException(
                                said + suspectBefore("check the route, and that the interface is up"));
                    case TIMED_OUT -> new ConnectException(said + provider.timeoutAdvice());
                    case ADDRESS_IN_USE, ADDRESS_NOT_AVAILABLE, ACCESS_DENIED ->
                        new BindException(said + "check the local address");
                    case NO_MEMORY, NO_DESCRIPTORS -> new SocketException(said + remedy(error));
                    default ->
                        new ConnectException(said
                                + suspectBefore(
                                        "the peer broke off the handshake; check that it is a netty-rdma server that lists "
                                                + provider));
                },
                error);
    }

    /** Explains the end of an established connection. */
    public static IOException ofBreak(FabricException error) {
        return switch (error.errno()) {
            case DISCONNECTED -> because(reset(), error);
            case NO_DEVICE -> because(new SocketException("Connection reset: the RDMA device was removed"), error);
            default ->
                because(
                        new SocketException("Connection reset: " + error.getMessage()
                                + "; check the peer's host and the path to it"),
                        error);
        };
    }

    public static IOException ofOversizedFrame(FabricException error) {
        return because(new ProtocolException("the peer sent a frame too large for its slot"), error);
    }

    public static IOException ofQueueFailure(IOException error) {
        return because(
                new SocketException(
                        "Connection reset: " + error.getMessage() + "; check the device and the kernel's log"),
                error);
    }

    public static IOException reset() {
        return new SocketException("Connection reset by peer");
    }

    /** The cause is why the connection ended, or null if it ended well. */
    public static IOException ofCutTransfer(@Nullable IOException cause) {
        return cause == null
                ? new ClosedChannelException()
                : because(
                        new SocketException(
                                cause.getMessage()
                                        + ", during a one-sided operation. A key or a range that the owner refuses also does that"),
                        cause);
    }

    public static IOException ofExposure(FabricException error) {
        String remedy = error.errno() == Errno.FAULT
                ? "the kernel cannot pin this memory. Before Linux 6.2 it refuses a read-only mapping of a file, and from 6.5 a writable one, except on tmpfs. A private mapping always works"
                : remedy(error);
        return because(new SocketException(error.getMessage() + "; " + remedy), error);
    }

    public static IOException ofSetUp(FabricException error) {
        return because(new SocketException(error.getMessage() + "; " + remedy(error)), error);
    }

    private static String remedy(FabricException error) {
        return switch (error.errno()) {
            case NO_DESCRIPTORS -> SpareDescriptors.REMEDY;
            case NO_MEMORY ->
                suspectBefore("the kernel refused memory while this JVM had pinned "
                        + ByteSize.format(RegisteredMemory.get().pinned().used())
                        + "; raise the memlock limit (ulimit -l, LimitMEMLOCK=), or free some memory");
            default -> suspectBefore(MORE);
        };
    }

    /** Returns an exception of the same kind with another message. */
    public static IOException reworded(IOException original, String message) {
        IOException reworded;
        if (original instanceof BindException) {
            reworded = new BindException(message);
        } else if (original instanceof NoRouteToHostException) {
            reworded = new NoRouteToHostException(message);
        } else {
            reworded = new ConnectException(message);
        }
        return because(reworded, original);
    }

    private static IOException because(IOException exception, Throwable cause) {
        exception.initCause(cause);
        return exception;
    }
}
