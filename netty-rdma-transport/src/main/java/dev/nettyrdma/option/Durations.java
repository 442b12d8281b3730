package dev.nettyrdma.option;

import java.math.BigDecimal;
import java.time.Duration;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Short times as people write them. */
public final class Durations {
    private static final Pattern TIME =
            Pattern.compile("(\\d{1,9}(?:\\.\\d+)?)\\s*(?:(n|nano|u|\\u00B5|\\u03BC|micro|m|milli)?s(?:ec|econd)?s?)?");

    private Durations() {}

    /** Parses a value such as {@code 50us} or {@code 0.2 ms}; an error names the setting. Only 0 needs no unit. */
    public static Duration parse(String setting, String text) {
        String value = text.strip().toLowerCase(Locale.ROOT);
        Matcher matcher = TIME.matcher(value);
        if (matcher.matches()) {
            BigDecimal number = new BigDecimal(matcher.group(1));
            if (number.signum() == 0 || matcher.end(1) < value.length()) {
                return Duration.ofNanos(
                        number.movePointRight(digits(matcher.group(2))).longValue());
            }
        }
        throw new IllegalArgumentException(setting + ": '" + text + "' is not a time; write it like 50us, 1ms or 0");
    }

    private static int digits(@Nullable String prefix) {
        return switch (prefix == null ? "" : prefix) {
            case "" -> 9;
            case "m", "milli" -> 6;
            case "n", "nano" -> 0;
            default -> 3;
        };
    }
}
