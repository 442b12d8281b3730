package dev.nettyrdma.fabric;

import java.lang.foreign.AddressLayout;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.MethodHandle;

/** Handles for the per-message calls. They pass pointers as {@code long}, so that a call allocates nothing. */
final class Downcalls {
    private Downcalls() {}

    /** Returns a handle that takes the function's address, then its arguments. */
    static MethodHandle raw(FunctionDescriptor descriptor) {
        MemoryLayout[] arguments = descriptor.argumentLayouts().stream()
                .map(layout -> layout instanceof AddressLayout ? ValueLayout.JAVA_LONG : layout)
                .toArray(MemoryLayout[]::new);
        return Linker.nativeLinker()
                .downcallHandle(FunctionDescriptor.of(descriptor.returnLayout().orElseThrow(), arguments));
    }

    /** A downcall throws nothing of its own, though {@code invokeExact} says that it may. */
    static Error unexpected(Throwable thrown) {
        return thrown instanceof Error error ? error : new AssertionError(thrown);
    }
}
