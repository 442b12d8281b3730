package dev.nettyrdma.agent;

import java.io.IOException;
import java.io.InputStream;
import java.util.jar.JarFile;
import java.util.zip.ZipEntry;

/** Defines the transport's classes, and the agent's own that go with them, from the agent's jar. */
class JarLoader extends ClassLoader {
    static final String OWN = "dev.nettyrdma.";

    private static final String AGENT = OWN + "agent.";

    static {
        registerAsParallelCapable();
    }

    final JarFile jar;

    JarLoader(String name, JarFile jar) {
        super(name, getPlatformClassLoader());
        this.jar = jar;
    }

    /** Returns a class file as it is to be defined. */
    byte[] adapt(byte[] classFile) throws IOException {
        return classFile;
    }

    @Override
    protected Class<?> findClass(String name) throws ClassNotFoundException {
        ZipEntry entry = jar.getEntry((name.startsWith(AGENT) ? "" : "transport/") + name.replace('.', '/') + ".class");
        if (entry == null) {
            throw new ClassNotFoundException(name);
        }
        try (InputStream in = jar.getInputStream(entry)) {
            byte[] bytes = adapt(in.readAllBytes());
            return defineClass(name, bytes, 0, bytes.length, JarLoader.class.getProtectionDomain());
        } catch (IOException e) {
            throw new ClassNotFoundException(name + " in " + jar.getName(), e);
        }
    }
}
