package dev.nettyrdma.it.manual;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * The fenced blocks of the manual. A test refers to one in double braces, by its page and the anchor of its heading, its
 * language, and its number among such blocks under that heading. A block with no language is a picture, and is left out.
 */
final class Pages {
    static final Path ROOT = Path.of("..").toAbsolutePath().normalize();
    static final Pattern REFERENCE = Pattern.compile("\\{\\{(\\S+ \\w+ \\d+)}}");

    private static final Pattern HEADING_OR_BLOCK =
            Pattern.compile("(?m)^#+ (?<heading>.*)|^ *```(?<language>\\w*)\\n(?<text>(?s:.*?))^ *```");

    /** The text of each block, by the reference to it. */
    static final Map<String, String> BLOCKS = readBlocks();

    private Pages() {}

    /** Replaces each reference in a text by its block. */
    static String fill(String template) {
        return REFERENCE.matcher(template).replaceAll(reference -> {
            assertThat(BLOCKS.keySet()).contains(reference.group(1));
            return Matcher.quoteReplacement(BLOCKS.get(reference.group(1)));
        });
    }

    static String read(Path file) {
        try {
            return Files.readString(file);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Returns the files in a folder of the project. */
    static List<Path> list(String folder) {
        try (Stream<Path> files = Files.list(ROOT.resolve(folder))) {
            return files.sorted().toList();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static Map<String, String> readBlocks() {
        Map<String, String> blocks = new LinkedHashMap<>();
        Stream.concat(list("").stream(), list("docs").stream())
                .filter(file -> file.toString().endsWith(".md"))
                .forEach(page -> readBlocks(page, blocks));
        return blocks;
    }

    private static void readBlocks(Path page, Map<String, String> blocks) {
        Map<String, Integer> counts = new HashMap<>();
        String anchor = "";
        Matcher part = HEADING_OR_BLOCK.matcher(read(page));
        while (part.find()) {
            if (part.group("heading") != null) {
                anchor = part.group("heading")
                        .toLowerCase(Locale.ROOT)
                        .replaceAll("[^\\w -]", "")
                        .replace(' ', '-');
            } else if (!part.group("language").isEmpty()) {
                String kind = ROOT.relativize(page) + "#" + anchor + " " + part.group("language");
                blocks.put(kind + " " + counts.merge(kind, 1, Integer::sum), part.group("text"));
            }
        }
    }
}
