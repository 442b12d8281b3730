package dev.nettyrdma.examples.cli;

import dev.nettyrdma.memory.ByteSize;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.TypeConversionException;

/** Parses a size option such as {@code 64}, {@code 4k} or {@code 1MiB}. */
public final class SizeConverter implements ITypeConverter<Integer> {
    @Override
    public Integer convert(String text) {
        try {
            long bytes = ByteSize.parse("size", text);
            if (bytes < 1 || bytes > 1 << 30) {
                throw new TypeConversionException("'" + text + "' is not between 1 B and 1 GiB");
            }
            return (int) bytes;
        } catch (IllegalArgumentException e) {
            throw new TypeConversionException(e.getMessage());
        }
    }
}
