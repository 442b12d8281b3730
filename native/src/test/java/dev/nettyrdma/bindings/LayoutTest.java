package dev.nettyrdma.bindings;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.lang.foreign.GroupLayout;
import java.lang.foreign.MemoryLayout;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Has the C compiler confirm every generated offset, size and constant against the installed headers. */
class LayoutTest {
    /** Structs that we allocate and libfabric fills. Others may grow at their end in a later version. */
    private static final Set<String> FIXED_SIZE = Set.of("fi_cq_msg_entry", "fi_eq_cm_entry", "iovec");

    private final StringBuilder source = new StringBuilder("#include <stddef.h>\n#include \"bindings.h\"\n");
    private int assertions;

    @Test
    void bindingsMatchTheInstalledHeaders(@TempDir Path directory) throws Exception {
        assertCompiles("cc", directory);
    }

    /** Debian's package gcc-aarch64-linux-gnu has the compiler, and libc6-dev-arm64-cross the headers. */
    @Test
    void bindingsMatchTheHeadersOfAarch64(@TempDir Path directory) throws Exception {
        Path compiler = Path.of("/usr/bin/aarch64-linux-gnu-gcc");
        assumeTrue(Files.isExecutable(compiler), "bin/test --all installs " + compiler);

        assertCompiles(compiler.toString(), directory);
    }

    private void assertCompiles(String compilerName, Path directory) throws Exception {
        for (Class<?> header : List.of(Libc.class, Fi.class)) {
            for (String line : Files.readAllLines(Path.of("jextract", header.getSimpleName() + ".symbols"))) {
                String name = line.substring(line.indexOf(' ') + 1);
                if (line.startsWith("--include-struct")) {
                    assertStruct(name);
                } else if (name.equals("O_NOFOLLOW")) {
                    source.append("#ifdef __aarch64__\n");
                    assertInC(name + " == " + Libc.NETTY_RDMA_O_NOFOLLOW_AARCH64());
                    source.append("#else\n");
                    assertInC(name + " == " + Libc.O_NOFOLLOW());
                    source.append("#endif\n");
                } else if (line.startsWith("--include-constant")) {
                    assertInC(name + " == " + header.getMethod(name).invoke(null) + "LL");
                }
            }
        }
        Path file = Files.writeString(directory.resolve("layouts.c"), source);

        Process compiler = new ProcessBuilder(compilerName, "-fsyntax-only", "-Ijextract", file.toString())
                .redirectErrorStream(true)
                .start();
        String output = new String(compiler.getInputStream().readAllBytes(), StandardCharsets.UTF_8);

        assertThat(compiler.waitFor()).as(output).isZero();
        assertThat(assertions).isGreaterThan(300);
    }

    private void assertStruct(String name) throws ReflectiveOperationException {
        Class<?> binding = Class.forName(Fi.class.getPackageName() + "." + name);
        GroupLayout layout = (GroupLayout) binding.getMethod("layout").invoke(null);
        String struct = "struct " + name;
        assertInC("sizeof(" + struct + ")" + (FIXED_SIZE.contains(name) ? " == " : " >= ") + layout.byteSize());
        for (MemoryLayout member : layout.memberLayouts()) {
            member.name().ifPresent(field -> {
                long offset = layout.byteOffset(MemoryLayout.PathElement.groupElement(field));
                assertInC("offsetof(" + struct + ", " + field + ") == " + offset);
                if (member.byteSize() > 0) {
                    assertInC("sizeof(((" + struct + " *) 0)->" + field + ") == " + member.byteSize());
                }
            });
        }
    }

    private void assertInC(String condition) {
        source.append("_Static_assert(%s, \"%s\");\n".formatted(condition, condition));
        assertions++;
    }
}
