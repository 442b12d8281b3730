package dev.nettyrdma.rdm;

import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.fabric.FabricException;
import dev.nettyrdma.fabric.TaggedEndpoint;
import dev.nettyrdma.fabric.TaggedQueue;
import dev.nettyrdma.memory.Budget;
import dev.nettyrdma.memory.RegisteredMemory;
import dev.nettyrdma.provider.RdmHooks;
import dev.nettyrdma.provider.RdmProvider;
import dev.nettyrdma.provider.StandIns;
import dev.nettyrdma.testing.Await;
import java.io.BufferedReader;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Ends one of rxm's internal connections while it has unread messages. With rxm's defaults that crashes the JVM. */
@Tag("guest")
class RxmDisconnectTest {
    private static final long SEND = 1;
    private static final long RECEIVE = 2;

    @AutoClose
    private End sender;

    @AutoClose
    private End receiver;

    @AutoClose
    private End bystander;

    /** An endpoint that is read only when told to. Its messages are empty, and known by their tags. */
    private static final class End implements TaggedQueue.Handler, AutoCloseable {
        final EndpointResources resources;
        final List<Long> received = new ArrayList<>();
        int unacknowledged;

        End() throws IOException {
            this(RdmRig.RXM);
        }

        End(RdmProvider provider) throws IOException {
            resources = EndpointResources.open(provider);
        }

        void expect(int messages) throws FabricException {
            for (int i = 0; i < messages; i++) {
                assertThat(resources.endpoint.receive(0, 0, RECEIVE)).isTrue();
            }
        }

        boolean trySend(End to, long tag) throws IOException {
            boolean posted = resources.endpoint.send(0, 0, resources.peer(to.resources.name).address, tag, SEND);
            unacknowledged += posted ? 1 : 0;
            return posted;
        }

        /** Makes rxm connect to another end by sending it the tag 0. Both ends must be polled for that to finish. */
        void greet(End to) throws Exception {
            to.expect(1);
            readUntil("they are connected", () -> trySend(to, 0), this, to);
            readUntil("the greeting is read", () -> to.received.contains(0L), this, to);
        }

        @Override
        public void onCompletion(long context, long length, long tag, long source) {
            if (context == SEND) {
                unacknowledged--;
            } else {
                received.add(tag);
            }
        }

        @Override
        public void onError(long context, FabricException error) {
            throw new AssertionError(error);
        }

        @Override
        public void close() {
            resources.close();
        }
    }

    private static void readUntil(String what, Callable<Boolean> condition, End... ends) throws Exception {
        Await.until(what, () -> {
            if (condition.call()) {
                return true;
            }
            for (End end : ends) {
                end.resources.queue.read(end);
            }
            return false;
        });
    }

    /** Asks the kernel, because reading the receiver's queue would let rxm deal with the disconnect too early. */
    private static boolean hasDisconnectedId() throws IOException {
        Process rdma = new ProcessBuilder("rdma", "resource", "show", "cm_id").start();
        try (BufferedReader lines = rdma.inputReader()) {
            return lines.lines().anyMatch(line -> line.contains("state DISCONNECT"));
        }
    }

    /** Two of the messages have a receive waiting, and two have none. */
    @BeforeEach
    void leaveFourMessagesUnread() throws Exception {
        sender = new End();
        receiver = new End();
        bystander = new End();
        sender.greet(receiver);
        receiver.expect(2);
        for (long tag : List.of(1L, 2L, 3L, 4L)) {
            readUntil("there is room", () -> sender.trySend(receiver, tag), sender);
        }
        readUntil("the receiver's device has them", () -> sender.unacknowledged == 0, sender);
    }

    @Test
    void theReceiverCanClose() throws Exception {
        receiver.close();

        sender.greet(bystander);
        assertThat(bystander.received).containsExactly(0L);
    }

    /** rxm can crash if one arrives in the middle of the close. That is too rare to provoke, so this checks the cause. */
    @Test
    void anEndpointWaitsForItsMessagesToItselfBeforeItCloses() throws Exception {
        Budget pinned = RegisteredMemory.get().pinned();
        long before = pinned.used();
        List<Runnable> putOff = new ArrayList<>();
        RdmProvider closingLater = StandIns.intercepting(RdmRig.RXM, real -> new RdmHooks() {
            @Override
            public void beforeCloseWithSelf(TaggedEndpoint endpoint, TaggedQueue queue, long ownAddress) {
                real.beforeCloseWithSelf(endpoint, queue, ownAddress);
            }

            @Override
            public void close(Runnable closeObjects) {
                putOff.add(() -> real.close(closeObjects));
            }
        });
        End end = new End(closingLater);
        try {
            end.greet(end);
            for (int i = 0; i < 5; i++) {
                readUntil("there is room", () -> end.trySend(end, 1), end);
            }
            int underWay = end.unacknowledged;
            assertThat(underWay).isPositive();

            end.close();

            assertThat(Await.isTrueWithin(Await.MOMENT, () -> {
                        end.resources.queue.read(end);
                        return end.unacknowledged < underWay;
                    }))
                    .as("a send was still under way at the close")
                    .isFalse();
        } finally {
            putOff.forEach(Runnable::run);
        }
        assertThat(pinned.used()).isLessThanOrEqualTo(before);
    }

    @Test
    void theyOutliveTheirSender() throws Exception {
        sender.close();
        Await.until("the receiver's kernel knows of the close", RxmDisconnectTest::hasDisconnectedId);

        receiver.greet(bystander); // A new connection makes rxm handle its pending disconnects before its messages.
        receiver.expect(2);

        readUntil("all are read", () -> receiver.received.size() == 5, receiver);
        assertThat(receiver.received).containsExactly(0L, 1L, 2L, 3L, 4L);
    }
}
