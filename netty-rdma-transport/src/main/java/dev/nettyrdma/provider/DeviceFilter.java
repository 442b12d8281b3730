package dev.nettyrdma.provider;

import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Says which RDMA devices streams may use. An instance is immutable. */
public final class DeviceFilter {
    public static final DeviceFilter ANY = new DeviceFilter("", "", List.of(), true);

    private final String setting;
    private final String text;
    private final List<Name> names;
    private final boolean excludes;

    /** One entry of the list, in which a star stands for any characters. */
    private record Name(String text, Pattern pattern) {
        Name(String text) {
            this(text, Pattern.compile(text.replace(".", "\\.").replace("*", ".*"), Pattern.CASE_INSENSITIVE));
        }

        boolean matches(String name) {
            return pattern.matcher(name).matches();
        }

        boolean matches(Adapter adapter) {
            return matches(adapter.device()) || matches(adapter.interfaceName());
        }
    }

    private DeviceFilter(String setting, String text, List<Name> names, boolean excludes) {
        this.setting = setting;
        this.text = text;
        this.names = names;
        this.excludes = excludes;
    }

    /**
     * Parses a list of devices or their interfaces, such as {@code mlx5_0,ib1} or {@code mlx5_*}. A leading {@code ^} makes it
     * the list of those not to use, and the name of a device with one port may end in that, as the settings of NCCL and UCX have it.
     *
     * @throws IllegalArgumentException with the setting's name and the reason
     */
    public static DeviceFilter parse(String setting, String text) {
        String plain = text.replaceAll("[\"'\\[\\]\u2018\u2019\u201C\u201D,;\\h\\s]+", " ")
                .strip();
        boolean excludes = plain.startsWith("^");
        String list = plain.replaceFirst("^\\^?\\s*=?\\s*", "");
        if (plain.isEmpty() || plain.equalsIgnoreCase("all")) {
            return ANY;
        }
        List<Name> names = new ArrayList<>();
        for (String word : list.split(" ", -1)) {
            String name = word.replaceFirst("[:/]1$", "");
            if (!name.matches("[\\w.*-]+") || (!name.equals(word) && Device.hasSeveralPorts(name))) {
                throw new IllegalArgumentException(
                        setting + ": '" + word + "' is not the name of a device or an interface."
                                + " Write them as in mlx5_0,mlx5_1; to choose one port of a device, name its interface");
            }
            if (name.matches("[\\d.]+")) {
                throw new IllegalArgumentException(
                        setting + ": '" + word + "' is a number, not a name; 'rdma link' lists the names");
            }
            names.add(new Name(name));
        }
        return new DeviceFilter(setting, plain, List.copyOf(names), excludes);
    }

    public boolean allows(Adapter adapter) {
        return names.stream().anyMatch(name -> name.matches(adapter)) != excludes;
    }

    /** Returns the adapters that may be used. */
    public List<Adapter> select(Adapters.Survey survey) {
        return survey.adapters().stream().filter(this::allows).toList();
    }

    /** Returns why the device that has this local address may not be used, or null if it may. */
    public @Nullable String whyNot(String device, @Nullable InetAddress address) {
        if (text.isEmpty()) {
            return null;
        }
        Adapter adapter = address == null ? null : Adapters.current().find(address);
        boolean allowed =
                adapter != null ? allows(adapter) : names.stream().anyMatch(name -> name.matches(device)) != excludes;
        return allowed ? null : this + " leaves out " + device + "; list it, or use another device's address";
    }

    /**
     * Returns the address to connect from. The kernel routes a subnet over one of its adapters, so if that may not be used and the
     * application has left the choice open, this picks another.
     */
    public @Nullable InetSocketAddress sourceFor(@Nullable InetSocketAddress local, InetSocketAddress remote)
            throws IOException {
        if (text.isEmpty() || (local != null && !local.getAddress().isAnyLocalAddress())) {
            return local;
        }
        Adapters.Survey survey = Adapters.current();
        Adapter routed = survey.find(Routes.sourceFor(remote));
        return select(survey).stream()
                .filter(other ->
                        routed != null && !allows(routed) && other.subnet().contains(remote.getAddress()))
                .findFirst()
                .map(other -> new InetSocketAddress(other.address(), local == null ? 0 : local.getPort()))
                .orElse(local);
    }

    /** Returns the names in the list that match no adapter, which may be misspelt. */
    public List<String> unmatched(Adapters.Survey survey) {
        return names.stream()
                .filter(name -> survey.adapters().stream().noneMatch(name::matches))
                .map(Name::text)
                .toList();
    }

    public boolean isSet() {
        return !text.isEmpty();
    }

    /** Returns a warning if this leaves none of the adapters that there are, and otherwise null. */
    public @Nullable String whyNone(Adapters.Survey survey) {
        return survey.adapters().isEmpty() || !select(survey).isEmpty()
                ? null
                : this + " leaves out every device that is up: "
                        + survey.adapters().stream()
                                .map(Adapter::device)
                                .distinct()
                                .toList();
    }

    @Override
    public String toString() {
        return setting + "=" + text.replace(' ', ',');
    }
}
