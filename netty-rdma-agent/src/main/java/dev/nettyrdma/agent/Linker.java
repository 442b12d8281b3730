package dev.nettyrdma.agent;

import static java.util.Objects.requireNonNull;

import java.lang.instrument.Instrumentation;
import java.lang.invoke.CallSite;
import java.lang.invoke.ConstantCallSite;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.nio.channels.FileChannel;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Links each patched call, when it first runs, to the hook of its copy of Netty, or to what Netty would have done. */
public final class Linker {
    /** What the patched classes call, with the name and the type of the hook, and their Netty's {@code Channel} class. */
    public static final Function<Object[], CallSite> LINK =
            call -> new ConstantCallSite(link((String) call[0], (MethodType) call[1], (Class<?>) call[2]));

    /** The one hook that takes the place of a call, that of {@link FileChannel#transferTo}. */
    static final String TRANSFER = "transferFile";

    /** A copy is kept by its own {@code Channel} class, so that both can be unloaded together. */
    private static final ClassValue<NettyCopy> COPIES = new ClassValue<>() {
        @Override
        protected NettyCopy computeValue(Class<?> channel) {
            return new NettyCopy(channel, requireNonNull(host));
        }
    };

    private static volatile @Nullable Host host;

    private Linker() {}

    static void install(Instrumentation instrumentation, Consumer<String> notices) {
        host = new Host(instrumentation, notices);
    }

    private static MethodHandle link(String name, MethodType type, Class<?> channel) {
        Class<?> hooks = COPIES.get(channel).hooks();
        try {
            if (hooks != null) {
                return MethodHandles.publicLookup().unreflect(hooks.getMethod(name, type.parameterArray()));
            }
            if (name.equals(TRANSFER)) {
                return MethodHandles.publicLookup()
                        .findVirtual(FileChannel.class, "transferTo", type.dropParameterTypes(0, 1));
            }
        } catch (ReflectiveOperationException e) {
            throw new LinkageError("the patches do not fit the hooks", e);
        }
        return MethodHandles.dropArgumentsToMatch(
                MethodHandles.identity(type.returnType()), 0, type.parameterList(), 0);
    }
}
