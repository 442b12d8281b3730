/** Generated bindings to libfabric and libc. They are no part of the transport's API. */
module dev.nettyrdma.bindings {
    exports dev.nettyrdma.bindings to
            dev.nettyrdma;
}
