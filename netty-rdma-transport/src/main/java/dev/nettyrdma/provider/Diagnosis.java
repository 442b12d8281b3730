package dev.nettyrdma.provider;

import static dev.nettyrdma.provider.OpenFiles.withDescriptorHint;

import dev.nettyrdma.fabric.Errno;
import dev.nettyrdma.fabric.FabricException;
import dev.nettyrdma.fabric.FileDescriptorHeadroom;
import dev.nettyrdma.fabric.Info;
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
    private static final String RESET = "Connection reset by peer";

    /** The advice that is left when the cause is unknown. */
    static final String LOG_LEVEL_HINT = "FI_LOG_LEVEL=info makes libfabric say more";

    /** A connect that the peer's host has answered with a no. */
    public static final class Refusal extends ConnectException {
        private final boolean leavesHope;

        Refusal(String message, boolean leavesHope) {
            super(message);
            this.leavesHope = leavesHope;
        }

        /** See {@link Rejection#leavesHope}. */
        public boolean leavesHope() {
            return leavesHope;
        }
    }

    private Diagnosis() {}

    /**
     * Explains why libfabric found nothing for a provider. Its {@code FI_ENODATA} stands for nearly every cause, so
     * this asks again by name alone, to tell a missing provider from one without suitable endpoints. This blocks.
     */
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

    /** Tells whether this value of {@code FI_PROVIDER} hides the provider. A leading {@code ^} makes it a deny list. */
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

    /** Explains a failed bind. The supplier gives the remedy for an address that is not one of the provider's own. */
    static IOException ofBind(FabricException error, Supplier<String> whyNotLocal) {
        String remedy = switch (error.errno()) {
            case ADDRESS_IN_USE -> "another listener has that port";
            case ACCESS_DENIED -> "ports below 1024 need CAP_NET_BIND_SERVICE";
            case NO_DEVICE, ADDRESS_NOT_AVAILABLE -> whyNotLocal.get();
            default -> remedy(error);
        };
        return withCause(new BindException(error.getMessage() + "; " + remedy), error);
    }

    /** Explains a failed connect. {@code data} is the private data of the peer's rejection, which may give a reason. */
    public static IOException ofConnect(FabricException error, FabricProvider provider, byte[] data) {
        String prefix = error.getMessage() + "; ";
        return withCause(
                switch (error.errno()) {
                    case REFUSED -> {
                        String rejection = Rejection.describe(data);
                        String message = "Connection refused: "
                                + (rejection != null
                                        ? rejection
                                        : prefix + "check that a netty-rdma server listens there on " + provider);
                        yield new Refusal(message, Rejection.leavesHope(data));
                    }
                    case UNREACHABLE, NO_DEVICE ->
                        new NoRouteToHostException(
                                prefix + withDescriptorHint("check the route, and that the interface is up"));
                    case TIMED_OUT -> new ConnectException(prefix + provider.timeoutAdvice());
                    case ADDRESS_IN_USE, ADDRESS_NOT_AVAILABLE, ACCESS_DENIED ->
                        new BindException(prefix + "check the local address");
                    case NO_MEMORY, NO_DESCRIPTORS -> new SocketException(prefix + remedy(error));
                    default ->
                        new ConnectException(prefix
                                + withDescriptorHint(
                                        "the peer broke off the handshake; check that it is a netty-rdma server that lists "
                                                + provider));
                },
                error);
    }

    /** Explains the end of an established connection. */
    public static IOException ofConnectionLoss(FabricException error) {
        return switch (error.errno()) {
            case DISCONNECTED -> withCause(reset(), error);
            case NO_DEVICE -> withCause(new SocketException("Connection reset: the RDMA device was removed"), error);
            default ->
                withCause(
                        new SocketException("Connection reset: " + error.getMessage()
                                + "; check the peer's host and the path to it"),
                        error);
        };
    }

    public static IOException ofOversizedFrame(FabricException error) {
        return withCause(new ProtocolException("the peer sent a frame too large for its slot"), error);
    }

    /** Explains the end of a connection whose completion queue or event queue has failed. */
    public static IOException ofQueueFailure(IOException error) {
        return withCause(
                new SocketException(
                        "Connection reset: " + error.getMessage() + "; check the device and the kernel's log"),
                error);
    }

    public static IOException reset() {
        return new SocketException(RESET);
    }

    /** Tells whether a connection ended because its peer disconnected, as opposed to an error here or on the way. */
    public static boolean isReset(IOException cause) {
        return RESET.equals(cause.getMessage());
    }

    /**
     * Explains a one-sided operation that was cut short by the end of its connection.
     *
     * @param cause why the connection ended, or null if it closed cleanly
     */
    public static IOException ofInterruptedTransfer(@Nullable IOException cause) {
        return cause == null
                ? new ClosedChannelException()
                : withCause(
                        new SocketException(
                                cause.getMessage()
                                        + ", during a one-sided operation. A key or a range that the owner refuses also does that"),
                        cause);
    }

    /** Explains a failure to register a region for remote access. */
    public static IOException ofExposure(FabricException error) {
        String remedy = error.errno() == Errno.FAULT
                ? "the kernel cannot pin this memory. Before Linux 6.2 it refuses a read-only mapping of a file, and from 6.5 a writable one, except on tmpfs. A private mapping always works"
                : remedy(error);
        return withCause(new SocketException(error.getMessage() + "; " + remedy), error);
    }

    /** Explains a failure to open a libfabric object or to register memory. */
    public static IOException ofSetUp(FabricException error) {
        return withCause(new SocketException(error.getMessage() + "; " + remedy(error)), error);
    }

    private static String remedy(FabricException error) {
        return switch (error.errno()) {
            case NO_DESCRIPTORS -> FileDescriptorHeadroom.REMEDY;
            case NO_MEMORY ->
                withDescriptorHint("the kernel refused memory while this JVM had pinned "
                        + ByteSize.format(RegisteredMemory.get().pinned().used())
                        + "; raise the memlock limit (ulimit -l, LimitMEMLOCK=), or free some memory");
            default -> withDescriptorHint(LOG_LEVEL_HINT);
        };
    }

    /**
     * Returns a connect's failure with another message. A {@link BindException} or {@link NoRouteToHostException} keeps
     * its type, and anything else becomes a {@link ConnectException}.
     */
    public static IOException reworded(IOException original, String message) {
        IOException reworded;
        if (original instanceof BindException) {
            reworded = new BindException(message);
        } else if (original instanceof NoRouteToHostException) {
            reworded = new NoRouteToHostException(message);
        } else {
            reworded = new ConnectException(message);
        }
        return withCause(reworded, original);
    }

    private static IOException withCause(IOException exception, Throwable cause) {
        exception.initCause(cause);
        return exception;
    }
}
