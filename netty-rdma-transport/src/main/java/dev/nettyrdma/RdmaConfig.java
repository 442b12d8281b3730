package dev.nettyrdma;

import dev.nettyrdma.option.LoopSettings;
import dev.nettyrdma.provider.Provider;
import dev.nettyrdma.provider.Providers;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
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
    private static final AtomicBoolean WARNED = new AtomicBoolean();

    private final LoopSettings settings;

    private RdmaConfig(LoopSettings settings) {
        this.settings = settings;
    }

    /** {@return a builder with nothing set} */
    public static Builder builder() {
        return new Builder();
    }

    /** {@return the names of the providers, in order of preference} */
    public List<String> providers() {
        return settings.rules().rest().stream().map(Provider::toString).toList();
    }

    /** {@return the longest that a loop polls for the next message before it sleeps} */
    public Duration spinTime() {
        return settings.spinTime();
    }

    LoopSettings settings() {
        return settings;
    }

    @Override
    public String toString() {
        return "RdmaConfig(providers: " + settings.rules() + ", spinTime: " + spinTime() + ")";
    }

    /** Builds an {@link RdmaConfig}. A builder is for one thread at a time. */
    public static final class Builder {
        private @Nullable List<Provider> providers;
        private @Nullable Duration spinTime;

        private Builder() {}

        /**
         * Sets the providers. A server listens on each that can serve its address, and a client uses the first that
         * connects. The default is the property {@code dev.nettyrdma.providers}, or else {@code verbs,tcp}. A
         * connection that the property {@code dev.nettyrdma.rules} matches takes its providers from there instead.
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
            spinTime = LoopSettings.checkSpinTime("spinTime", time);
            return this;
        }

        /**
         * Makes the settings. The system properties are read now.
         *
         * @return the settings
         * @throws IllegalArgumentException if a {@code dev.nettyrdma} property has a bad value; the message names it
         */
        public RdmaConfig build() {
            String misspelt = LoopSettings.misspeltProperty();
            if (misspelt != null && !WARNED.getAndSet(true)) {
                System.getLogger(RdmaConfig.class.getName())
                        .log(System.Logger.Level.WARNING, misspelt + ", so it has no effect");
            }
            return new RdmaConfig(LoopSettings.of(
                    providers != null ? providers : LoopSettings.providersFromProperty("verbs,tcp"),
                    spinTime != null ? spinTime : LoopSettings.spinTimeFromProperty()));
        }
    }
}
