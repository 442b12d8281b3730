package dev.nettyrdma;

import io.netty.channel.epoll.Epoll;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.net.URL;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Checks that the modules of Netty on the class path fit together and fit this transport. If they do not, Netty fails
 * with a {@code NoSuchMethodError} that names neither versions nor a remedy. This class must load on Netty 4.1 too, so
 * it uses nothing that is new in 4.2. Any thread may call it.
 */
final class NettyVersions {
    private static final String OLDEST = "4.2.7";
    private static final String REMEDY = "; import io.netty:netty-bom, " + OLDEST
            + ".Final or later, so that all of Netty has one version (in Spring Boot, set netty.version)";

    /** The modules that the transport runs on, each with a file that only it has. They need one version. */
    private static final List<Artifact> CORE = List.of(
            new Artifact("netty-common", "io/netty/util/Version.class"),
            new Artifact("netty-buffer", "io/netty/buffer/ByteBuf.class"),
            new Artifact("netty-transport", "io/netty/channel/Channel.class"),
            new Artifact("netty-transport-native-unix-common", "io/netty/channel/unix/Socket.class"),
            new Artifact("netty-transport-classes-epoll", "io/netty/channel/epoll/Epoll.class"),
            new Artifact("netty-transport-native-epoll", nativeEpollFile()));

    /** Modules that frameworks bring. They can run on a newer core, but may need what an older one lacks. */
    private static final List<Artifact> ABOVE = List.of(
            new Artifact("netty-codec-base", "io/netty/handler/codec/ByteToMessageDecoder.class"),
            new Artifact("netty-handler", "io/netty/handler/ssl/SslHandler.class"),
            new Artifact("netty-codec-http", "io/netty/handler/codec/http/HttpMessage.class"),
            new Artifact("netty-codec-http2", "io/netty/handler/codec/http2/Http2Frame.class"));

    private static final @Nullable String PROBLEM = check();

    private record Artifact(String name, String file) {}

    private NettyVersions() {}

    /** Returns an error if the transport cannot run on these versions, and otherwise null. */
    static @Nullable LinkageError failure() {
        if (PROBLEM == null) {
            return null;
        }
        LinkageError error = new UnsatisfiedLinkError(PROBLEM);
        error.initCause(epollFailure());
        return error;
    }

    /** Returns why the transport cannot run, or null. A mix with which epoll loads often works, so it only warns. */
    private static @Nullable String check() {
        Map<String, String> versions = versionsOf(CORE);
        if (!hasIoHandler() || versions.values().stream().anyMatch(version -> compare(version, OLDEST) < 0)) {
            return "Netty is too old: " + describe(versions) + REMEDY;
        }
        if (versions.isEmpty()) {
            return null; // A fat jar may have dropped the files that give the versions.
        }
        String newest = Collections.max(versions.values(), NettyVersions::compare);
        versionsOf(ABOVE).forEach((name, version) -> {
            if (compare(version, newest) > 0) {
                versions.put(name, version);
            }
        });
        if (versions.values().stream().distinct().count() == 1) {
            return null;
        }
        String mixed = "Netty's versions are mixed: " + describe(versions) + REMEDY;
        if (epollFailure() != null) {
            return mixed;
        }
        System.getLogger(Rdma.class.getName()).log(System.Logger.Level.WARNING, mixed);
        return null;
    }

    /** Tells 4.2 from 4.1 even where the jars do not give their versions. */
    private static boolean hasIoHandler() {
        try {
            Class.forName("io.netty.channel.IoHandler");
            return true;
        } catch (ClassNotFoundException e) {
            return false;
        }
    }

    private static @Nullable Throwable epollFailure() {
        try {
            return Epoll.unavailabilityCause();
        } catch (LinkageError e) {
            return e;
        }
    }

    /**
     * Reads each module's version from the jar that the module is loaded from, and leaves out those that have none.
     * Netty's own {@code Version.identify} would also believe a jar that holds a relocated copy of another version.
     */
    private static Map<String, String> versionsOf(List<Artifact> artifacts) {
        Map<String, String> versions = new LinkedHashMap<>();
        for (Artifact artifact : artifacts) {
            String url = String.valueOf(find(artifact.file));
            if (url.endsWith(artifact.file)) {
                String jar = url.substring(0, url.length() - artifact.file.length());
                String version =
                        read(jar + "META-INF/io.netty.versions.properties").getProperty(artifact.name + ".version");
                if (version != null) {
                    versions.put(artifact.name, version);
                }
            }
        }
        return versions;
    }

    private static @Nullable URL find(String file) {
        ClassLoader loader = NettyVersions.class.getClassLoader();
        return loader == null ? null : loader.getResource(file);
    }

    private static Properties read(String url) {
        Properties properties = new Properties();
        try (InputStream in = URI.create(url).toURL().openStream()) {
            properties.load(in);
            return properties;
        } catch (IOException | IllegalArgumentException e) {
            return new Properties();
        }
    }

    private static String nativeEpollFile() {
        String processor = "aarch64".equals(System.getProperty("os.arch")) ? "aarch_64" : "x86_64";
        return "META-INF/native/libnetty_transport_native_epoll_" + processor + ".so";
    }

    /** Compares the first three numbers of versions such as {@code 4.2.21.Final}. */
    private static int compare(String first, String second) {
        return Arrays.compare(numbers(first), numbers(second));
    }

    private static int[] numbers(String version) {
        return Arrays.stream(version.split("\\D+", -1))
                .filter(number -> number.matches("\\d{1,9}"))
                .limit(3)
                .mapToInt(Integer::parseInt)
                .toArray();
    }

    /** Lists the modules by version: "4.2.17.Final (netty-common, netty-buffer), 4.2.21.Final (netty-transport)". */
    private static String describe(Map<String, String> versions) {
        Map<String, List<String>> names = versions.keySet().stream()
                .collect(Collectors.groupingBy(versions::get, LinkedHashMap::new, Collectors.toList()));
        return names.isEmpty()
                ? "4.1 or before"
                : names.entrySet().stream()
                        .map(entry -> entry.getKey()
                                + (names.size() == 1 ? "" : " (" + String.join(", ", entry.getValue()) + ")"))
                        .collect(Collectors.joining(", "));
    }
}
