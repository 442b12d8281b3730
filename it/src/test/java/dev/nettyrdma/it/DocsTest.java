package dev.nettyrdma.it;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;

/** Checks that the manual's snippets are copies of code that is tested. */
class DocsTest {
    private static final Path ROOT = Path.of("..");

    private static List<String> snippets(String page, String language) throws IOException {
        return Pattern.compile("```" + language + "\n(.*?)```", Pattern.DOTALL)
                .matcher(Files.readString(ROOT.resolve(page)))
                .results()
                .map((MatchResult match) -> match.group(1))
                .toList();
    }

    @Test
    void eachFrameworkSnippetIsPartOfItsTest() throws IOException {
        StringBuilder tests = new StringBuilder();
        for (String name : List.of("GrpcTest", "ReactorTest", "VertxTest")) {
            tests.append(Files.readString(Path.of("src/test/java/dev/nettyrdma/it", name + ".java")));
        }
        String code = tests.toString().replaceAll("\\s", "");

        assertThat(snippets("docs/frameworks.md", "java"))
                .hasSize(5)
                .allMatch(snippet -> code.contains(snippet.replaceAll("\\s", "")));
    }
}
