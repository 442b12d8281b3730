package dev.nettyrdma.link;

import java.security.SecureRandom;

/** The numbers that a peer must not be able to guess: keys, tokens, challenges and names. */
final class Secrets {
    private static final SecureRandom RANDOM = new SecureRandom();

    private Secrets() {}

    static long next() {
        return RANDOM.nextLong();
    }
}
