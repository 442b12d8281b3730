package dev.nettyrdma;

import dev.nettyrdma.memory.RegisteredMemory;
import dev.nettyrdma.option.Durations;
import dev.nettyrdma.provider.Provider;
import dev.nettyrdma.provider.Providers;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The settings of a group of event loops. What the builder is not given comes from system properties, so that an
 * operator can change it without touching the program.
 *
 * {@snippet class = "dev.nettyrdma.Snippets" region = "config"}
 *
 * <p>An instance is immutable, and any thread may use it.
 */
public final class RdmaConfig {
    private static final String PROVIDERS_PROPERTY = "dev.nettyrdma.providers";
    private static final String SPIN_TIME_PROPERTY = "dev.nettyrdma.spinTime";

    private final List<Provider> providers;
    private final Duration spinTime;

    private RdmaConfig(List<Provider> providers, Duration spinTime) {
        this.providers = providers;
        this.spinTime = spinTime;
    }

    /** {@return a builder with nothing set} */
    public static Builder builder() {
        return new Builder();
    }

    /** {@return the names of the providers, in order of preference} */
    public List<String> providers() {
        return providers.stream().map(Provider::toString).toList();
    }

    /** {@return the longest that a loop polls for the next message before it sleeps} */
    public Duration spinTime() {
        return spinTime;
    }

    List<Provider> providerList() {
        return providers;
    }

    @Override
    public String toString() {
        return "RdmaConfig(providers: " + providers + ", spinTime: " + spinTime + ")";
    }

    /** Builds an {@link RdmaConfig}. A builder is for one thread at a time. */
    public static final class Builder {
        private @Nullable List<Provider> providers;
        private @Nullable Duration spinTime;

        private Builder() {}

        /**
         * Sets the providers. A server listens on each that can serve its address, and a client uses the first that
         * connects. The default is the property {@code dev.nettyrdma.providers}, or else {@code verbs,tcp}.
         *
         * @param names the providers in order of preference, such as {@code "shm"}, {@code "verbs"} and {@code "tcp"}.
         *     One string may hold several, with commas between them
         * @return this builder
         * @throws IllegalArgumentException if there is no name, a name is unknown, or two of the providers need the
         *     same TCP port
         */
        public Builder providers(String... names) {
            providers = Providers.parseList("providers", String.join(",", names));
            return this;
        }

        /**
         * Sets the longest that a loop polls for the next message before it sleeps. A longer time lowers latency and
         * costs CPU. The default is the property {@code dev.nettyrdma.spinTime}, or else 100 µs.
         *
         * @param time the time, of which zero turns spinning off
         * @return this builder
         * @throws IllegalArgumentException if the time is negative or longer than an hour
         */
        public Builder spinTime(Duration time) {
            spinTime = checkSpinTime("spinTime", time);
            return this;
        }

        /**
         * Makes the settings. The system properties are read now.
         *
         * @return the settings
         * @throws IllegalArgumentException if a {@code dev.nettyrdma} property has a bad value; the message names it
         */
        public RdmaConfig build() {
            RegisteredMemory.configuredCap(); // Refuses a bad value here, and not on an event loop.
            return new RdmaConfig(
                    providers != null ? providers : defaultProviders(),
                    spinTime != null ? spinTime : defaultSpinTime());
        }

        private static List<Provider> defaultProviders() {
            return Providers.parseList(PROVIDERS_PROPERTY, System.getProperty(PROVIDERS_PROPERTY, "verbs,tcp"));
        }

        private static Duration defaultSpinTime() {
            String text = System.getProperty(SPIN_TIME_PROPERTY, "100us");
            return checkSpinTime(SPIN_TIME_PROPERTY, Durations.parse(SPIN_TIME_PROPERTY, text));
        }

        private static Duration checkSpinTime(String setting, Duration time) {
            if (time.isNegative() || time.compareTo(Duration.ofHours(1)) > 0) {
                throw new IllegalArgumentException(setting + ": " + time + " is not between 0 and an hour");
            }
            return time;
        }
    }
}
