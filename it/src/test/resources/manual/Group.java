import dev.nettyrdma.*;

/** Makes a group without asking first whether it can. */
void main() {
    new RdmaEventLoopGroup(1);
    System.exit(0);
}
