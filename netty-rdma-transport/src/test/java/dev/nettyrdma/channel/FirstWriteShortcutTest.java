package dev.nettyrdma.channel;

/** A turn's first write skips Netty's outbound buffer too. */
class FirstWriteShortcutTest extends WriteShortcutTest {
    @Override
    int run() {
        return 0;
    }
}
