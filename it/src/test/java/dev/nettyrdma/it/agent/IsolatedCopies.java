package dev.nettyrdma.it.agent;

import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * Runs a main class once in each of several class loaders that see nothing of the class path, as an application server
 * does. Its arguments are how many, their class path, the class and that one's arguments. It ends when a line comes on
 * its input.
 */
public final class IsolatedCopies {
    private IsolatedCopies() {}

    public static void main(String[] arguments) throws Exception {
        for (int copy = 0; copy < Integer.parseInt(arguments[0]); copy++) {
            newLoader(arguments[1])
                    .loadClass(arguments[2])
                    .getMethod("main", String[].class)
                    .invoke(null, (Object) Arrays.copyOfRange(arguments, 3, arguments.length));
        }
        System.out.println("all ran");
        System.in.read();
        System.exit(0);
    }

    static ClassLoader newLoader(String classPath) throws IOException {
        List<URL> path = new ArrayList<>();
        for (String entry : classPath.split(":", -1)) {
            path.add(Path.of(entry).toUri().toURL());
        }
        return new URLClassLoader(path.toArray(URL[]::new), ClassLoader.getPlatformClassLoader());
    }
}
