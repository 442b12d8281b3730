package dev.nettyrdma.stream;

/** Why a stream moves to another link. The client decides that, and tells the server. */
public enum MoveReason {
    /** The stream was on tcp, or away from its own adapter, and a better path has connected. */
    BETTER_PATH(1),
    /** The link broke. */
    LINK_LOST(2),
    /** The link fell silent. */
    SILENCE(3);

    final int code;

    MoveReason(int code) {
        this.code = code;
    }
}
