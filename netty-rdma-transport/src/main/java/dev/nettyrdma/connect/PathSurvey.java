package dev.nettyrdma.connect;

import dev.nettyrdma.path.FabricPath;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Tries each path of a client's stream, for the doctor. It joins on each and hangs up again, and the stream stays where it is. */
public final class PathSurvey {
    private final ClientMover mover;
    private final ArrayDeque<FabricPath> untried = new ArrayDeque<>();
    private final List<Finding> findings = new ArrayList<>();
    private final CompletableFuture<List<Finding>> result;

    /**
     * How one path has answered.
     *
     * @param failure why it does not connect, or null if it does
     */
    public record Finding(String path, @Nullable String failure) {}

    private PathSurvey(ClientMover mover, CompletableFuture<List<Finding>> result) {
        this.mover = mover;
        this.result = result;
    }

    /** Starts a survey, on the connection's loop. It never completes the result if the stream gets into trouble meanwhile. */
    public static void start(ClientMover mover, CompletableFuture<List<Finding>> result) {
        PathSurvey survey = new PathSurvey(mover, result);
        mover.whenIdle(() -> {
            survey.untried.addAll(mover.chooser.ranked());
            survey.tryNext();
        });
    }

    private void tryNext() {
        FabricPath path = untried.poll();
        if (path == null) {
            result.complete(findings);
            return;
        }
        mover.dialler.start(path, null, 2 * ClientMover.DIAL_NANOS, (joined, failure) -> {
            if (joined != null) {
                mover.moves.drop(joined.leg);
            }
            findings.add(new Finding(path.toString(), failure == null ? null : failure.getMessage()));
            tryNext();
        });
    }
}
