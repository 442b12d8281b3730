package dev.nettyrdma.connect;

import dev.nettyrdma.msg.LinkFactory;
import dev.nettyrdma.msg.MsgLinkFactory;
import dev.nettyrdma.provider.FabricProvider;
import dev.nettyrdma.provider.MsgProvider;
import dev.nettyrdma.provider.Provider;
import dev.nettyrdma.provider.RdmProvider;
import dev.nettyrdma.rdm.Offer;
import dev.nettyrdma.rdm.RdmLinkFactory;
import dev.nettyrdma.stream.Hello;
import dev.nettyrdma.stream.Rejection;
import java.util.function.Predicate;

/** Chooses the kind of link for a new connection. This is the only class here that knows which kinds there are. */
final class LinkFactories {
    private LinkFactories() {}

    /** Returns the factory for a client that tries this provider. */
    static LinkFactory forClient(FabricProvider provider) {
        return provider instanceof RdmProvider rdm
                ? new RdmLinkFactory(rdm, null)
                : new MsgLinkFactory(provider.connectsOver());
    }

    /**
     * Returns the factory for the link that a client asks for.
     *
     * @param arrivedOver the provider on which the request came
     * @param data the request's private data, which starts with the hello
     * @param isListed tells whether the listener serves a provider
     * @throws Hello.Unacceptable if the client must be rejected
     */
    static LinkFactory forRequest(MsgProvider arrivedOver, Hello hello, byte[] data, Predicate<Provider> isListed)
            throws Hello.Unacceptable {
        Offer offer = hello.has(Hello.HAS_OFFER) ? Offer.decode(data) : null;
        FabricProvider wanted = offer == null ? arrivedOver : offer.provider();
        if (!isListed.test(wanted) || wanted.connectsOver() != arrivedOver) {
            throw new Hello.Unacceptable(Rejection.PROVIDER, "it asked for " + wanted);
        }
        if (offer == null) {
            return new MsgLinkFactory(arrivedOver);
        }
        offer.checkReachable();
        return new RdmLinkFactory(offer.provider(), offer);
    }
}
