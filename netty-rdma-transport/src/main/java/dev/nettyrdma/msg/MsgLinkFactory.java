package dev.nettyrdma.msg;

import dev.nettyrdma.loop.Engine;
import dev.nettyrdma.provider.MsgProvider;

/** Makes a link whose frames travel on its own connected endpoint, and which therefore needs nothing else. */
public record MsgLinkFactory(MsgProvider provider) implements LinkFactory {
    @Override
    public Prepared prepare(Engine engine) {
        return MsgLink::new;
    }
}
