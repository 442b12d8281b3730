package dev.nettyrdma.fabric;

import java.io.IOException;

/** A libfabric call or operation that failed. The message names it and gives libfabric's words for the error. */
public final class FabricException extends IOException {
    private final Errno errno;

    FabricException(String call, long code) {
        this(call, code, "");
    }

    FabricException(String call, long code, String detail) {
        super(call + ": " + Errno.describe((int) Math.abs(code)) + detail);
        this.errno = Errno.of((int) Math.abs(code));
    }

    public Errno errno() {
        return errno;
    }

    static void check(String call, long result) throws FabricException {
        if (result != 0) {
            throw new FabricException(call, result);
        }
    }
}
