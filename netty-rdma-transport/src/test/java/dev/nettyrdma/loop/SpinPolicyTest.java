package dev.nettyrdma.loop;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

/** Checks when a loop spins and yields, with times that the test supplies. */
class SpinPolicyTest {
    private static final long MICROS = 1000;

    private final SpinPolicy policy = new SpinPolicy(100 * MICROS);
    private final long start = System.nanoTime();

    @Test
    void aLoopWithACoreToItselfYieldsOnlyInALongSpin() {
        policy.onYielded(start, start + MICROS);

        assertThat(policy.shouldYield(start, start + 10 * MICROS)).isFalse();
        assertThat(policy.shouldYield(start, start + 30 * MICROS)).isTrue();
    }

    @Test
    void aLoopThatSharesItsCoreWithItsPeerYieldsAtOnce() {
        policy.onYielded(start, start + 4 * MICROS);

        assertThat(policy.shouldYield(start + 5 * MICROS, start + 5 * MICROS)).isTrue();
    }

    @Test
    void aThreadThatKeepsTheCoreIsNotOfferedItAgainForAWhile() {
        long first = start + 1_000_000 * MICROS;
        long second = first + 4030 * MICROS;
        long back = second + 4000 * MICROS;
        long muchLater = back + 300_000 * MICROS;

        policy.onYielded(first, first + 4000 * MICROS);
        assertThat(policy.shouldYield(second, second)).isTrue();
        policy.onYielded(second, back);

        assertThat(policy.shouldYield(back, back + 30 * MICROS)).isFalse();
        assertThat(policy.nextSpinNanos(back)).isEqualTo(25 * MICROS);
        assertThat(policy.nextSpinNanos(muchLater)).isEqualTo(100 * MICROS);
    }

    @Test
    void aQuickReplyBetweenLongPausesDoesNotBringSpinsBack() {
        int spins = 0;
        for (int wait = 0; wait < 10_000; wait++) {
            boolean reply = wait % 2 == 0;
            boolean spun = policy.nextSpinNanos(start) > 0;
            spins += spun ? 1 : 0;
            if (spun && reply) {
                policy.onHit();
                continue;
            }
            if (spun) {
                policy.onMiss();
            }
            policy.onSlept((reply ? 30 : 1000) * MICROS);
        }

        assertThat(spins).isBetween(30, 120);
    }

    @Test
    void spinsComeBackWithSteadyTraffic() {
        for (int miss = 0; miss < 20; miss++) {
            policy.onMiss();
        }
        for (int sleep = 0; sleep < 16; sleep++) {
            assertThat(policy.nextSpinNanos(start)).isZero();
            policy.onSlept(30 * MICROS);
        }

        assertThat(policy.nextSpinNanos(start)).isPositive();
    }

    @Test
    void spinsThatFindNothingBecomeRare() {
        int spins = 0;
        for (int wait = 0; wait < 10_000; wait++) {
            if (policy.nextSpinNanos(start) > 0) {
                policy.onMiss();
                spins++;
            }
            policy.onSlept(1000 * MICROS);
        }

        assertThat(spins).isBetween(30, 60);
    }
}
