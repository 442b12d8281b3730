package dev.nettyrdma;

import dev.nettyrdma.memory.RegisteredMemory;
import dev.nettyrdma.option.Durations;
import dev.nettyrdma.provider.Provider;
import dev.nettyrdma.provider.Providers;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The settings of a group of event loops. What the builder is not given comes from system properties. */
public final class RdmaConfig {
    private static final String PROVIDERS_PROPERTY = "dev.nettyrdma.providers";
    private static final String SPIN_TIME_PROPERTY = "dev.nettyrdma.spinTime";

    private final List<Provider> providers;
    private final Duration spinTime;

    private RdmaConfig(List<Provider> providers, Duration spinTime) {
        this.providers = providers;
        this.spinTime = spinTime;
    }

    /** Returns a builder with nothing set. */
    public static Builder builder() {
        return new Builder();
    }

    /** Returns the names of the providers, in order of preference. */
    public List<String> providers() {
        return providers.stream().map(Provider::toString).toList();
    }

    /** Returns the longest that a loop polls for the next message before it sleeps. */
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

    /** Builds an {@link RdmaConfig}. A bad value is refused with an {@link IllegalArgumentException} that names it. */
    public static final class Builder {
        private @Nullable List<Provider> providers;
        private @Nullable Duration spinTime;

        private Builder() {}

        /**
         * Sets the providers, in order of preference. A server listens on each that can serve its address, and a client
         * uses the first that connects. The default is the property {@code dev.nettyrdma.providers}, or else
         * {@code verbs,tcp}.
         */
        public Builder providers(String... names) {
            providers = Providers.parseList("providers", String.join(",", names));
            return this;
        }

        /**
         * Sets the longest that a loop polls for the next message before it sleeps; zero turns spinning off. The
         * default is the property {@code dev.nettyrdma.spinTime}, or else 100 µs.
         */
        public Builder spinTime(Duration time) {
            spinTime = checkSpinTime("spinTime", time);
            return this;
        }

        /** Returns the settings, reading the system properties now. */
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
