package dev.nettyrdma.provider;

import dev.nettyrdma.memory.Budget;
import dev.nettyrdma.memory.Budget.Claim;
import dev.nettyrdma.memory.ByteSize;
import dev.nettyrdma.memory.RegisteredMemory;
import java.net.SocketException;

/** Counts the buffers that a provider pins for one endpoint, on its own, against the budget of pinned memory. */
class PinningHooks implements RdmHooks {
    private final Budget pinned = RegisteredMemory.get().pinned();
    private long charged;

    /** Charges the bytes, or fails with the remedy. {@link #close} refunds them. */
    PinningHooks(RdmProvider provider, long bytes) throws SocketException {
        if (!pinned.tryCharge(bytes, Claim.ESSENTIAL)) {
            throw new SocketException("no pinned memory is left for the " + ByteSize.format(bytes) + " that " + provider
                    + " takes on each loop: " + pinned.explain());
        }
        charged = bytes;
    }

    /** Leaves this much of the charge unrefunded, for what stays pinned because the endpoint will never be closed. */
    final void keepCharge(long bytes) {
        charged -= bytes;
    }

    @Override
    public final void close(Runnable closeObjects) {
        closeObjects.run();
        pinned.refund(charged);
        charged = 0;
    }
}
