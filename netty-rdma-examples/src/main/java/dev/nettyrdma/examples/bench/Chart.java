package dev.nettyrdma.examples.bench;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** Draws groups of horizontal bars as an SVG file. Labels are not escaped, so they must not hold markup. */
final class Chart {
    private static final List<String> COLOURS = List.of(
            "#d55e00", "#0072b2", "#009e73", "#cc79a7", "#56b4e9", "#777777", "#e69f00", "#882255", "#aa4400",
            "#332288", "#44aa99", "#999933", "#000000");
    private static final int WIDTH = 820;
    private static final int LEFT = 150;
    private static final int LONGEST_BAR = 460;
    private static final int ROW = 14;

    private final StringBuilder body = new StringBuilder();
    private int top = 2 * ROW;

    Chart(String title) {
        text(8, title, "font-weight='bold'");
        top += ROW;
    }

    void group(String name) {
        top += ROW / 2;
        text(8, name, "");
    }

    /** Adds a bar to the current group. The share, from 0 to 1, is its length relative to the longest bar's. */
    void bar(double share, int colour, String label) {
        long length = Math.max(1, Math.round(share * LONGEST_BAR));
        body.append("<rect x='%s' y='%s' width='%s' height='%s' fill='%s'/>%n"
                .formatted(LEFT, top - ROW + 4, length, ROW - 2, COLOURS.get(colour % COLOURS.size())));
        text(LEFT + length + 4, label, "");
        top += ROW;
    }

    private void text(long left, String text, String style) {
        body.append("<text x='%s' y='%s' %s>%s</text>%n".formatted(left, top, style, text));
    }

    void write(Path file) throws IOException {
        Files.writeString(file, """
                <svg xmlns='http://www.w3.org/2000/svg' width='%s' height='%s' font-family='sans-serif' font-size='11'>
                <rect width='100%%' height='100%%' fill='white'/>
                %s</svg>
                """.formatted(WIDTH, top, body));
    }
}
