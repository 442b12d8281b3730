package dev.nettyrdma.agent.shared;

import java.io.File;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;

/** Tells whether libfabric is installed. It looks where the dynamic linker would, since loading takes a third of a second. */
public final class LibraryFile {
    public static final String NAME = "libfabric.so.1";

    private static final String STANDARD_DIRECTORIES = "/lib:/usr/lib:/lib64:/usr/lib64:/usr/local/lib";

    private LibraryFile() {}

    public static boolean exists() {
        for (String directory :
                (System.getenv().getOrDefault("LD_LIBRARY_PATH", "") + ":" + STANDARD_DIRECTORIES).split(":", -1)) {
            if (new File(directory, NAME).exists()) {
                return true;
            }
        }
        try {
            return Stream.of(Files.readString(Path.of("/etc/ld.so.cache"), StandardCharsets.ISO_8859_1)
                            .split("\0"))
                    .anyMatch(text -> text.endsWith("/" + NAME) && new File(text).exists());
        } catch (IOException e) {
            return false;
        }
    }
}
