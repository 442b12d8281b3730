package dev.nettyrdma.stream;

import java.net.ProtocolException;
import org.jspecify.annotations.Nullable;

/** Handles a stream's incoming notes as they arrive, whether or not the application is reading. */
public interface NoteHandler {
    /** Acts on a note. Returns an event to deliver to the reader after the bytes that preceded the note, or null. */
    @Nullable
    Object onNote(Note note) throws ProtocolException;
}
