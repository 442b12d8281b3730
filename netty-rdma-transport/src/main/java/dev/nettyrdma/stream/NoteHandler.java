package dev.nettyrdma.stream;

import java.net.ProtocolException;
import org.jspecify.annotations.Nullable;

/** Takes a stream's incoming notes, as they arrive. */
public interface NoteHandler {
    /** Returns an event that the reader is to get behind the bytes that came before the note, or null. */
    @Nullable
    Object onNote(Note note) throws ProtocolException;
}
