package dev.nettyrdma.examples.doctor;

import dev.nettyrdma.RdmaChannel;
import dev.nettyrdma.RdmaPathEvent;
import dev.nettyrdma.channel.PathCalls;
import dev.nettyrdma.connect.ClientMover;
import dev.nettyrdma.connect.Mover;
import dev.nettyrdma.connect.PathSurvey;
import dev.nettyrdma.examples.doctor.Report.Check;
import dev.nettyrdma.examples.doctor.Report.Status;
import dev.nettyrdma.provider.Provider;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.EventLoopGroup;
import java.net.InetSocketAddress;
import java.net.SocketException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Connects to a server as a program with the listed providers would, and reports where that ends up and which paths there are. */
final class PathChecks {
    private static final int MOVE_SECONDS = 10;
    private static final int SURVEY_SECONDS = 150;

    private final List<Check> checks = new CopyOnWriteArrayList<>();
    private final CountDownLatch moved = new CountDownLatch(1);
    private boolean reachesFabric;
    private @Nullable String whyStuck;

    /** Runs the checks. It sends nothing, so the server may be any application on this transport. */
    PathChecks(EventLoopGroup group, List<Provider> listed, InetSocketAddress server) throws InterruptedException {
        String providers = listed.stream().map(Provider::name).collect(Collectors.joining(","));
        try {
            RdmaChannel channel = (RdmaChannel) Probe.open(group, providers, server, new MoveListener());
            try {
                examine(channel);
            } finally {
                channel.close().await(MOVE_SECONDS, TimeUnit.SECONDS);
            }
        } catch (InterruptedException e) {
            throw e;
        } catch (Exception e) {
            checks.add(new Check("paths", Status.WARNING, "they cannot be listed: " + e));
        }
    }

    List<Check> checks() {
        return checks;
    }

    /** Tells whether a program's connection ends up on verbs, even if it cannot start there. */
    boolean reachesFabric() {
        return reachesFabric;
    }

    /** Returns why a connection that could move to verbs has not, or null. */
    @Nullable
    String whyStuck() {
        return reachesFabric ? null : whyStuck;
    }

    private void examine(RdmaChannel channel) throws Exception {
        Mover mover =
                channel.eventLoop().submit(() -> PathCalls.moverOf(channel)).get();
        if (mover instanceof ClientMover client) {
            if (channel.device() == null && !moved.await(MOVE_SECONDS, TimeUnit.SECONDS)) {
                whyStuck = client.whyNotOnFabric();
            }
            CompletableFuture<List<PathSurvey.Finding>> survey = new CompletableFuture<>();
            channel.closeFuture()
                    .addListener(closed ->
                            survey.completeExceptionally(new SocketException("the server has closed the connection")));
            channel.eventLoop().execute(() -> PathSurvey.start(client, survey));
            for (PathSurvey.Finding finding : survey.get(SURVEY_SECONDS, TimeUnit.SECONDS)) {
                String failure = finding.failure();
                checks.add(new Check(
                        "path " + finding.path(),
                        failure == null ? Status.OK : Status.WARNING,
                        failure == null ? "connects" : failure));
            }
        } else {
            checks.add(
                    new Check(
                            "paths",
                            Status.WARNING,
                            "a connection on " + channel.provider()
                                    + " to this server cannot move. That needs verbs, or verbs,tcp, listed and a"
                                    + " device at both ends, a server of a release that has moves, and an address other than loopback"));
        }
        reachesFabric = channel.device() != null;
    }

    private final class MoveListener extends ChannelInboundHandlerAdapter {
        @Override
        public void userEventTriggered(ChannelHandlerContext ctx, Object event) {
            if (event instanceof RdmaPathEvent move) {
                String device = move.device() == null ? "" : " on " + move.device();
                checks.add(new Check(
                        "move",
                        Status.OK,
                        "from " + move.previousProvider() + " to " + move.provider() + device + ": " + move.reason()));
                moved.countDown();
            }
        }
    }
}
