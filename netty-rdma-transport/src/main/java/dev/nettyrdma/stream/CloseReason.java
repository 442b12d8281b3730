package dev.nettyrdma.stream;

/** How a connection ended. Each reason has a counter of its own. */
public enum CloseReason {
    /** Both ends finished in good order. */
    CLEAN,
    /** This end aborted the connection, as it does with {@code SO_LINGER=0} or when its event loop terminates. */
    ABORTED,
    /** The peer or the network broke the connection off. */
    RESET,
    /** The peer fell silent, or did not acknowledge a close in time. */
    TIMED_OUT,
    /** The peer sent something that the protocol forbids. */
    PROTOCOL_ERROR
}
