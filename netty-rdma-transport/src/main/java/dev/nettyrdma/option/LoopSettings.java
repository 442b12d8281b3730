package dev.nettyrdma.option;

import dev.nettyrdma.memory.RegisteredMemory;
import dev.nettyrdma.provider.AddressMap;
import dev.nettyrdma.provider.DeviceFilter;
import dev.nettyrdma.provider.PathSettings;
import dev.nettyrdma.provider.Provider;
import dev.nettyrdma.provider.ProviderRules;
import dev.nettyrdma.provider.Providers;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What a group's loops are set to, and how that is read from the system properties. Each method that reads a property
 * throws {@link IllegalArgumentException}, with its name, if the value is bad.
 *
 * @param spinTime the longest that a loop polls for the next message before it sleeps
 */
public record LoopSettings(ProviderRules rules, PathSettings paths, Duration spinTime) {
    private static final String PREFIX = "dev.nettyrdma.";
    private static final String PROVIDERS = PREFIX + "providers";
    private static final String RULES = PREFIX + "rules";
    private static final String SPIN_TIME = PREFIX + "spinTime";
    private static final String DEVICES = PREFIX + "devices";
    private static final String ADDRESS_MAP = PREFIX + "addressMap";
    private static final List<String> PROPERTIES =
            List.of(PROVIDERS, RULES, DEVICES, ADDRESS_MAP, SPIN_TIME, RegisteredMemory.CAP_PROPERTY);

    /** Adds what only the properties give. It also checks the cap on memory, which a loop would find bad too late. */
    public static LoopSettings of(List<Provider> providers, Duration spinTime) {
        RegisteredMemory.requestedCap();

        return new LoopSettings(
                ProviderRules.parse(RULES, System.getProperty(RULES, ""), providers), pathsFromProperties(), spinTime);
    }

    public static PathSettings pathsFromProperties() {
        return new PathSettings(
                DeviceFilter.parse(DEVICES, System.getProperty(DEVICES, "")),
                AddressMap.parse(ADDRESS_MAP, System.getProperty(ADDRESS_MAP, "")));
    }

    public static List<Provider> providersFromProperty(String defaultList) {
        return Providers.parseList(PROVIDERS, System.getProperty(PROVIDERS, defaultList));
    }

    public static Duration spinTimeFromProperty() {
        return checkSpinTime(SPIN_TIME, Durations.parse(SPIN_TIME, System.getProperty(SPIN_TIME, "100us")));
    }

    public static Duration checkSpinTime(String setting, Duration time) {
        if (time.isNegative() || time.compareTo(Duration.ofHours(1)) > 0) {
            throw new IllegalArgumentException(setting + ": " + time + " is not between 0 and an hour");
        }
        return time;
    }

    /** Describes a system property that looks like one of ours but is not, or returns null if there is none. */
    public static @Nullable String misspeltProperty() {
        return System.getProperties().stringPropertyNames().stream()
                .filter(name -> name.matches("(?i)dev\\.netty[-._]?rdma\\..*") && !PROPERTIES.contains(name))
                .sorted()
                .findFirst()
                .map(name -> name + " is not one of " + PROPERTIES)
                .orElse(null);
    }
}
