package dev.nettyrdma.fabric;

import java.security.SecureRandom;

/** Generates the numbers that a peer must not be able to guess: keys, tokens, challenges and names. */
public final class Secrets {
    private static final SecureRandom RANDOM = new SecureRandom();

    private Secrets() {}

    public static long next() {
        return RANDOM.nextLong();
    }
}
