package dev.nettyrdma.rdm;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayDeque;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;

/** Interleaves two loops' steps at random, with no timed rechecks to hide a lost wake-up. */
class DoorbellTest {
    private static final long MESSAGE = -1;

    /** A model of one loop's sleeping and waking. Each {@link #step} is one action that the other loop can observe. */
    private static final class Loop {
        final ArrayDeque<Long> queue = new ArrayDeque<>();
        final RdmPeer peer = new RdmPeer(0);
        final RdmPeer.Doorbell doorbell = () -> this.other.bellsOnTheirWay++;
        Loop other;
        int bellsOnTheirWay;
        int toSend;
        boolean hasTold;
        boolean asleep;

        void step(Random random) {
            if (bellsOnTheirWay > 0 && random.nextInt(4) == 0) {
                bellsOnTheirWay--;
                peer.believesUsAwake = true;
                asleep = hasTold = false;
            } else if (toSend > 0 && random.nextInt(4) == 0) {
                toSend--;
                other.queue.add(MESSAGE);
                peer.onSend(doorbell, true);
                asleep = hasTold = false;
            } else if (hasTold) {
                asleep = !read();
                hasTold = false;
            } else if (!asleep && random.nextBoolean()) {
                read();
            } else if (!asleep) {
                if (peer.believesUsAwake) {
                    other.queue.add(Tags.sleepNotice(peer.received));
                }
                peer.believesUsAwake = false;
                hasTold = true;
            }
        }

        private boolean read() {
            int before = peer.received;
            for (Long tag = queue.poll(); tag != null; tag = queue.poll()) {
                if (tag == MESSAGE) {
                    peer.received++;
                    peer.believesUsAwake = true;
                } else {
                    peer.onSleepNotice(tag.intValue());
                }
            }
            return peer.received != before;
        }

        boolean isAtRest() {
            return asleep && toSend == 0 && bellsOnTheirWay == 0;
        }
    }

    @Test
    void bothLoopsComeToRestAndNeitherSleepsOnAMessage() {
        for (int seed = 0; seed < 50_000; seed++) {
            Random random = new Random(seed);
            List<Loop> loops = List.of(new Loop(), new Loop());
            for (int i = 0; i < 2; i++) {
                loops.get(i).other = loops.get(1 - i);
                loops.get(i).toSend = random.nextInt(6);
                loops.get(i).peer.join(loops.get(i).doorbell);
            }

            for (int steps = 0; steps < 10_000 && !loops.stream().allMatch(Loop::isAtRest); steps++) {
                loops.get(random.nextInt(2)).step(random);
            }

            assertThat(loops).as("seed %d", seed).allMatch(loop -> loop.isAtRest() && !loop.queue.contains(MESSAGE));
        }
    }
}
