package dev.nettyrdma.agent.shared;

import java.io.FileDescriptor;
import java.lang.reflect.Constructor;
import java.lang.reflect.Method;

/** The two things that the agent does with the JDK's internals, which it has opened to this class's loader. */
public final class JdkAccess {
    private JdkAccess() {}

    /**
     * Does what {@code --enable-native-access=ALL-UNNAMED} does. That flag would keep an old JVM from starting, so it cannot
     * stand beside the agent's in a cluster's {@code JAVA_TOOL_OPTIONS}.
     *
     * @return false if the operator has forbidden native access
     */
    public static boolean enableNativeAccess() throws ReflectiveOperationException {
        if (JdkAccess.class.getModule().isNativeAccessEnabled()) {
            return true;
        }
        Object policy = Class.forName("jdk.internal.module.ModuleBootstrap")
                .getMethod("illegalNativeAccess")
                .invoke(null);
        if (policy.toString().equals("DENY")) {
            return false;
        }
        Method enable = Module.class.getDeclaredMethod("implAddEnableNativeAccessToAllUnnamed");
        enable.setAccessible(true);
        enable.invoke(null);
        return true;
    }

    /** Returns the JDK's object for a descriptor's number, so that a selector can watch it. Nothing ever closes it. */
    public static FileDescriptor fileDescriptor(int number) throws ReflectiveOperationException {
        Constructor<FileDescriptor> constructor = FileDescriptor.class.getDeclaredConstructor(int.class);
        constructor.setAccessible(true);
        return constructor.newInstance(number);
    }
}
