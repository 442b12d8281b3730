package dev.nettyrdma.fabric;

import dev.nettyrdma.bindings.Fi;
import dev.nettyrdma.bindings.Libc;
import dev.nettyrdma.bindings.Libfabric;

/** Groups libfabric's and libc's error codes into the cases that callers handle differently. */
public enum Errno {
    NO_MEMORY(Fi.FI_ENOMEM(), Libc.EPERM()),
    NO_DEVICE(Fi.FI_ENODEV()),
    NO_DESCRIPTORS(Fi.FI_EMFILE(), Libc.ENFILE()),
    ACCESS_DENIED(Fi.FI_EACCES()),
    ADDRESS_IN_USE(Fi.FI_EADDRINUSE()),
    ADDRESS_NOT_AVAILABLE(Fi.FI_EADDRNOTAVAIL(), Libc.EAFNOSUPPORT()),
    REFUSED(Fi.FI_ECONNREFUSED()),
    DISCONNECTED(Fi.FI_ECANCELED(), Fi.FI_ECONNRESET(), Fi.FI_ENOTCONN(), Libc.EPIPE()),
    TRUNCATED(Fi.FI_ETRUNC()),
    TIMED_OUT(Fi.FI_ETIMEDOUT()),
    UNREACHABLE(Fi.FI_EHOSTUNREACH(), Fi.FI_ENETUNREACH(), Fi.FI_ENETDOWN()),
    IO(Fi.FI_EIO()),
    INVALID(Fi.FI_EINVAL()),
    FAULT(Libc.EFAULT()),
    OTHER;

    @SuppressWarnings("ImmutableEnumChecker") // Never written after construction.
    private final int[] codes;

    Errno(int... codes) {
        this.codes = codes;
    }

    static Errno of(int code) {
        for (Errno errno : values()) {
            for (int candidate : errno.codes) {
                if (candidate == code) {
                    return errno;
                }
            }
        }
        return OTHER;
    }

    static String describe(int code) {
        return Libfabric.fi_strerror(code).getString(0) + " (" + code + ")";
    }
}
