package dev.nettyrdma.agent.netty;

import java.lang.reflect.Field;
import org.jspecify.annotations.Nullable;

/** Reads what Netty offers no method for. {@code NettyCopy} has opened the packages. */
final class PrivateFields {
    private PrivateFields() {}

    static @Nullable Object read(Object instance, Class<?> owner, String name) {
        try {
            Field field = owner.getDeclaredField(name);
            field.setAccessible(true);
            return field.get(instance);
        } catch (ReflectiveOperationException e) {
            throw new LinkageError("this Netty's " + owner.getSimpleName() + " is not of the known shape", e);
        }
    }
}
