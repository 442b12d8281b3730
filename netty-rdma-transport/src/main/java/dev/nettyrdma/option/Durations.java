package dev.nettyrdma.option;

import java.math.BigDecimal;
import java.time.Duration;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Parses short durations that are written with a unit, from nanoseconds to seconds. */
public final class Durations {
    private static final Pattern TIME =
            Pattern.compile("(\\d{1,9}(?:\\.\\d+)?)\\s*(?:(n|nano|u|\\u00B5|\\u03BC|micro|m|milli)?s(?:ec|econd)?s?)?");

    private Durations() {}

    /**
     * Parses a value such as {@code 50us} or {@code 0.2 ms}. Only 0 may be written without a unit.
     *
     * @param setting the name of the setting, for the error message
     */
    public static Duration parse(String setting, String text) {
        String value = text.strip().toLowerCase(Locale.ROOT);
        Matcher matcher = TIME.matcher(value);
        if (matcher.matches()) {
            BigDecimal number = new BigDecimal(matcher.group(1));
            if (number.signum() == 0 || matcher.end(1) < value.length()) {
                return Duration.ofNanos(
                        number.movePointRight(nanosExponent(matcher.group(2))).longValue());
            }
        }
        throw new IllegalArgumentException(setting + ": '" + text + "' is not a time; write it like 50us, 1ms or 0");
    }

    /** Returns the power of ten that converts the unit with this prefix to nanoseconds. */
    private static int nanosExponent(@Nullable String prefix) {
        return switch (prefix == null ? "" : prefix) {
            case "" -> 9;
            case "m", "milli" -> 6;
            case "n", "nano" -> 0;
            default -> 3;
        };
    }
}
