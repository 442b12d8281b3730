package dev.nettyrdma.fabric;

import java.lang.foreign.AddressLayout;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.MethodHandle;

/**
 * Makes the method handles for the calls that run for every message or poll. Unlike the generated bindings, they pass
 * pointers as {@code long}, so that a call allocates no {@code MemorySegment}.
 */
final class Downcalls {
    private Downcalls() {}

    /** Returns a handle that takes the function's address, then its arguments. */
    static MethodHandle raw(FunctionDescriptor descriptor) {
        MemoryLayout[] arguments = descriptor.argumentLayouts().stream()
                .map(layout -> layout instanceof AddressLayout ? ValueLayout.JAVA_LONG : layout)
                .toArray(MemoryLayout[]::new);
        // Linker.Option.critical is not used: even against a stand-in for libfabric that costs nothing, it gained
        // no more than the noise, and a call that holds off safepoints could stall the whole JVM on a slow driver.
        return Linker.nativeLinker()
                .downcallHandle(FunctionDescriptor.of(descriptor.returnLayout().orElseThrow(), arguments));
    }

    /** Converts what {@code invokeExact} declares into an unchecked error. A downcall throws nothing of its own. */
    static Error unexpected(Throwable thrown) {
        return thrown instanceof Error error ? error : new AssertionError(thrown);
    }
}
