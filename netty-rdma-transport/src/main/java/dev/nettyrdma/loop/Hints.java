package dev.nettyrdma.loop;

import java.lang.System.Logger.Level;

/**
 * Decides how loudly the transport gives hints on its own use, such as that a connection fell back. A program under the
 * agent never asked for this transport and meets stock peers all the time, so there they are not warnings.
 */
public final class Hints {
    private static volatile boolean wanted = true;

    private Hints() {}

    public static void turnOff() {
        wanted = false;
    }

    public static boolean areWanted() {
        return wanted;
    }

    /** Returns the level at which to log a hint. */
    public static Level level() {
        return wanted ? Level.WARNING : Level.DEBUG;
    }
}
