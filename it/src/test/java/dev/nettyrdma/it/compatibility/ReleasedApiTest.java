package dev.nettyrdma.it.compatibility;

import static org.assertj.core.api.Assertions.assertThat;

import java.lang.module.ModuleDescriptor;
import java.lang.module.ModuleDescriptor.Exports;
import java.lang.module.ModuleDescriptor.Requires;
import java.lang.module.ModuleFinder;
import java.lang.module.ModuleReference;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Code that was written against a release still compiles and links against today's jars. */
@Tag("compatibility")
class ReleasedApiTest {
    @ParameterizedTest
    @MethodSource("dev.nettyrdma.it.compatibility.Build#releases")
    void theExportedPackagesHaveNoBreak(Build release) {
        Set<String> packages =
                modules(release).flatMap(ReleasedApiTest::exportedPackages).collect(Collectors.toSet());

        assertThat(packages).contains("dev.nettyrdma");
        assertThat(ApiBreaks.between(release, Build.today(), packages))
                .as("breaks of the API of %s", release)
                .isEmpty();
    }

    @ParameterizedTest
    @MethodSource("dev.nettyrdma.it.compatibility.Build#releases")
    void theModulesKeepTheirNamesAndExports(Build release) {
        List<String> released = declarations(release);

        assertThat(released).contains("module dev.nettyrdma");
        assertThat(declarations(Build.today())).containsAll(released);
    }

    /** Lists what a user's own module descriptor or command line can rely on. */
    private static List<String> declarations(Build build) {
        List<String> lines = new ArrayList<>();
        modules(build).forEach(module -> {
            lines.add("module " + module.name());
            exportedPackages(module).forEach(name -> lines.add(module.name() + " exports " + name));
            module.requires().stream()
                    .filter(requires -> requires.modifiers().contains(Requires.Modifier.TRANSITIVE))
                    .forEach(requires -> lines.add(module.name() + " requires transitive " + requires.name()));
        });
        return lines;
    }

    /** Returns the modules that have been given a name. The examples have none, because their classes are no API. */
    private static Stream<ModuleDescriptor> modules(Build build) {
        return ModuleFinder.of(build.moduleJars().toArray(Path[]::new)).findAll().stream()
                .map(ModuleReference::descriptor)
                .filter(module -> module.name().startsWith("dev.nettyrdma"));
    }

    /**
     * Returns the packages that any user can read. An automatic module exports all that it has. The bindings are exported
     * to the transport alone, so only their module's name is a promise: users give it to {@code --enable-native-access}.
     */
    private static Stream<String> exportedPackages(ModuleDescriptor module) {
        return module.isAutomatic()
                ? module.packages().stream()
                : module.exports().stream().filter(each -> !each.isQualified()).map(Exports::source);
    }
}
