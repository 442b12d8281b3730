import dev.nettyrdma.*;
import dev.nettyrdma.micrometer.*;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;

void main() {
    var group = new RdmaEventLoopGroup(1);
    var registry = new SimpleMeterRegistry();
    {{docs/operations.md#metrics java 1}}

    IO.println(registry.getMetersAsString());
    System.exit(0);
}
