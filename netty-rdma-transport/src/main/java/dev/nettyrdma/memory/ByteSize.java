package dev.nettyrdma.memory;

import java.math.BigDecimal;
import java.math.RoundingMode;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Parses and formats sizes for settings and messages. As in the JVM's own flags, k, m, g and t are powers of 1024, so
 * {@code 1kb} and {@code 1KiB} are the same.
 */
public final class ByteSize {
    private static final String UNITS = "kmgt";
    private static final Pattern SIZE = Pattern.compile("(\\d[\\d_]*(?:\\.\\d+)?)\\s*(?:([kmgt])i?b?|b|bytes?)?");

    private ByteSize() {}

    /** Parses a value such as {@code 64m}, {@code 64 MiB} or {@code 1.5G}; an error names the setting. */
    public static long parse(String setting, String text) {
        Matcher matcher = SIZE.matcher(text.strip().toLowerCase(Locale.ROOT));
        if (matcher.matches()) {
            int shift = matcher.group(2) == null ? 0 : 10 * (1 + UNITS.indexOf(matcher.group(2)));
            BigDecimal bytes =
                    new BigDecimal(matcher.group(1).replace("_", "")).multiply(BigDecimal.valueOf(1L << shift));
            boolean whole = shift > 0 || bytes.stripTrailingZeros().scale() <= 0;
            if (whole && bytes.toBigInteger().bitLength() < Long.SIZE) {
                return bytes.longValue();
            }
        }
        throw new IllegalArgumentException(setting + ": '" + text + "' is not a size; write it like 512k, 64MiB or 2g");
    }

    public static String format(long bytes) {
        int unit = Math.min(UNITS.length(), (Long.SIZE - 1 - Long.numberOfLeadingZeros(bytes | 1)) / 10);
        if (unit == 0) {
            return bytes + " B";
        }
        BigDecimal value =
                BigDecimal.valueOf(bytes).divide(BigDecimal.valueOf(1L << (10 * unit)), 1, RoundingMode.DOWN);
        return value.stripTrailingZeros().toPlainString() + " " + Character.toUpperCase(UNITS.charAt(unit - 1)) + "iB";
    }
}
