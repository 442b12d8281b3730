package dev.nettyrdma.msg;

import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Gives each entry a small number by which it can be found in constant time. A completion carries that number and not a
 * pointer, because it can outlive what it refers to. The lowest free number is used first, so the table stays compact.
 */
public final class IndexTable<T> {
    private final List<@Nullable T> entries = new ArrayList<>();
    private final BitSet taken = new BitSet();

    /** Returns the number that the next {@link #add} will give. */
    public int nextIndex() {
        return taken.nextClearBit(0);
    }

    /** Adds an entry, and returns its number. */
    public int add(T entry) {
        int index = nextIndex();
        taken.set(index);
        if (index == entries.size()) {
            entries.add(entry);
        } else {
            entries.set(index, entry);
        }
        return index;
    }

    /** Returns the entry with this number, or null if there is none. The number may come from a peer. */
    public @Nullable T get(int index) {
        return index < entries.size() ? entries.get(index) : null;
    }

    public void remove(int index) {
        entries.set(index, null);
        taken.clear(index);
    }

    /** Returns a copy of the entries, so that the caller may change the table while going through them. */
    public List<T> snapshot() {
        return entries.stream().filter(Objects::nonNull).toList();
    }
}
