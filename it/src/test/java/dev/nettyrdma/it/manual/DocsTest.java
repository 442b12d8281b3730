package dev.nettyrdma.it.manual;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Fails in every build, and not only once the jars are installed, if the manual has a snippet that no test takes. */
class DocsTest {
    @Test
    void theTestsTakeEverySnippetAndNoOther() {
        Set<String> taken = Stream.of("it/src/test/java/dev/nettyrdma/it/manual", "it/src/test/resources/manual")
                .flatMap(folder -> Pages.list(folder).stream())
                .flatMap(file -> Pages.REFERENCE.matcher(Pages.read(file)).results())
                .map(reference -> reference.group(1))
                .collect(Collectors.toSet());

        assertThat(taken).isNotEmpty().containsExactlyInAnyOrderElementsOf(Pages.BLOCKS.keySet());
    }
}
