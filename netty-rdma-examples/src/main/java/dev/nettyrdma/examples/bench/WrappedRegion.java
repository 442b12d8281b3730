package dev.nettyrdma.examples.bench;

import io.netty.channel.FileRegion;
import io.netty.util.AbstractReferenceCounted;
import java.io.IOException;
import java.nio.channels.WritableByteChannel;

/** Hides a region's class, as Spark does, so that a transport can reach its bytes only through {@link #transferTo}. */
final class WrappedRegion extends AbstractReferenceCounted implements FileRegion {
    private final FileRegion region;

    WrappedRegion(FileRegion region) {
        this.region = region;
    }

    @Override
    public long transferTo(WritableByteChannel target, long position) throws IOException {
        return region.transferTo(target, position);
    }

    @Override
    public long position() {
        return region.position();
    }

    @Override
    public long count() {
        return region.count();
    }

    @Override
    public long transferred() {
        return region.transferred();
    }

    @Deprecated
    @Override
    public long transfered() {
        return region.transferred();
    }

    @Override
    public FileRegion retain() {
        return retain(1);
    }

    @Override
    public FileRegion retain(int increment) {
        super.retain(increment);
        return this;
    }

    @Override
    public FileRegion touch() {
        return this;
    }

    @Override
    public FileRegion touch(Object hint) {
        return this;
    }

    @Override
    protected void deallocate() {
        region.release();
    }
}
