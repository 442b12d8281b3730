package dev.nettyrdma.it.compatibility;

import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.testing.Jvm;
import java.io.IOException;
import java.lang.classfile.ClassFile;
import java.lang.classfile.constantpool.PoolEntry;
import java.lang.classfile.constantpool.StringEntry;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Today's build still has each flag, system property, channel option and meter of each release. It may have more. */
@Tag("compatibility")
class ReleasedNamesTest {
    private static final Map<Build, List<String>> RELEASED = new LinkedHashMap<>();
    private static List<String> today;

    @BeforeAll
    static void listTheNames() throws Exception {
        for (Build release : Build.releases()) {
            RELEASED.put(release, namesOf(release));
        }
        today = namesOf(Build.today());
    }

    @ParameterizedTest
    @ValueSource(strings = {"command", "property", "option", "meter"})
    void noNameHasGone(String kind) {
        RELEASED.forEach((release, lines) -> {
            List<String> released =
                    lines.stream().filter(line -> line.startsWith(kind + " ")).toList();

            assertThat(released).as("the %s names of %s", kind, release).isNotEmpty();
            assertThat(released.stream().filter(name -> !today.contains(name)))
                    .as("what %s has and today's build lacks", release)
                    .isEmpty();
        });
    }

    /**
     * The lister sees only the properties that are read while it runs. One that is read later would be released without
     * a guard, so this compares its list with the strings in the class files.
     */
    @Test
    void theListerSeesEveryProperty() throws IOException {
        List<String> properties = new ArrayList<>();
        for (Path jar : Build.today().moduleJars()) {
            stringsIn(jar).stream()
                    .filter(text -> text.matches("dev\\.nettyrdma(\\.[a-z]\\w*)+"))
                    .forEach(name -> properties.add("property " + name));
        }

        assertThat(properties).isNotEmpty();
        assertThat(properties.stream().filter(name -> !today.contains(name)))
                .as("what today's code names, but does not read while NameLister runs")
                .isEmpty();
    }

    private static List<String> namesOf(Build build) throws Exception {
        try (Jvm lister = build.start(NameLister.class)) {
            return lister.awaitExit(0).lines().distinct().toList();
        }
    }

    private static List<String> stringsIn(Path file) throws IOException {
        List<String> strings = new ArrayList<>();
        try (JarFile jar = new JarFile(file.toFile())) {
            for (JarEntry entry : Collections.list(jar.entries())) {
                if (entry.getName().endsWith(".class")) {
                    byte[] bytes = jar.getInputStream(entry).readAllBytes();
                    for (PoolEntry constant : ClassFile.of().parse(bytes).constantPool()) {
                        if (constant instanceof StringEntry string) {
                            strings.add(string.stringValue());
                        }
                    }
                }
            }
        }
        return strings;
    }
}
