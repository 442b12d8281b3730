package dev.nettyrdma.it.compatibility;

import dev.nettyrdma.RdmaChannelOption;
import dev.nettyrdma.RdmaEventLoopGroup;
import dev.nettyrdma.micrometer.RdmaMetrics;
import io.micrometer.core.instrument.Meter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import io.netty.channel.ChannelOption;
import java.io.IOException;
import java.lang.reflect.Field;
import java.util.Locale;
import java.util.Properties;
import java.util.concurrent.TimeUnit;
import java.util.jar.Attributes;
import java.util.jar.JarFile;
import picocli.CommandLine;
import picocli.CommandLine.Model.ArgSpec;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.Model.PositionalParamSpec;

/**
 * A program that prints the names by which scripts, settings and dashboards refer to the build that it runs on. Each line
 * starts with its kind: {@code command}, {@code property}, {@code option} or {@code meter}.
 *
 * <p>It runs on released jars too, so it may use only the API that every release has.
 */
final class NameLister {
    private NameLister() {}

    public static void main(String[] args) throws Exception {
        printPropertiesAsTheyAreRead();
        RdmaEventLoopGroup group = new RdmaEventLoopGroup(1);
        try {
            printMeters(new RdmaMetrics(group.stats()));
            printChannelOptions();
            printCommand("netty-rdma", new CommandLine(mainClass()).getCommandSpec());
        } finally {
            group.shutdownGracefully(0, 0, TimeUnit.SECONDS).sync();
        }
    }

    /** Watches the look-ups themselves, because a name can stay in a message or a constant after its last use. */
    private static void printPropertiesAsTheyAreRead() {
        Properties watched = new Properties() {
            @Override
            public String getProperty(String name) {
                if (name.startsWith("dev.nettyrdma.")) {
                    System.out.println("property " + name);
                }
                return super.getProperty(name);
            }
        };
        watched.putAll(System.getProperties());
        System.setProperties(watched);
    }

    private static void printMeters(RdmaMetrics metrics) {
        MeterRegistry registry = new SimpleMeterRegistry();
        metrics.bindTo(registry);
        for (Meter meter : registry.getMeters()) {
            Meter.Id id = meter.getId();
            System.out.printf(
                    "meter %s %s %s%s%n",
                    id.getName(),
                    id.getTags().stream()
                            .map(tag -> tag.getKey() + "=" + tag.getValue())
                            .toList(),
                    id.getType(),
                    id.getBaseUnit() == null ? "" : " in " + id.getBaseUnit());
        }
    }

    /** Frameworks look an option up by the name inside it, which can change while its field stays. */
    private static void printChannelOptions() throws IllegalAccessException {
        for (Field field : RdmaChannelOption.class.getFields()) {
            if (field.getDeclaringClass() == RdmaChannelOption.class
                    && field.get(null) instanceof ChannelOption<?> option) {
                System.out.println("option " + field.getName() + " is " + option.name());
            }
        }
    }

    /** Asks the manifest, because the class behind the command is no API and is free to move. */
    private static Class<?> mainClass() throws IOException, ClassNotFoundException {
        try (JarFile jar = new JarFile(Build.originOf(RdmaChannelOption.class).toFile())) {
            return Class.forName(jar.getManifest().getMainAttributes().getValue(Attributes.Name.MAIN_CLASS));
        }
    }

    private static void printCommand(String path, CommandSpec command) {
        System.out.println("command " + path);
        for (OptionSpec option : command.options()) {
            for (String flag : option.names()) {
                printArgument(path + " " + flag, option);
            }
        }
        for (PositionalParamSpec parameter : command.positionalParameters()) {
            printArgument(path + " parameter " + parameter.index(), parameter);
        }
        command.subcommands().forEach((name, sub) -> printCommand(path + " " + name, sub.getCommandSpec()));
    }

    private static void printArgument(String path, ArgSpec argument) {
        System.out.println("command " + path + " (takes " + argument.arity() + ")");
        Iterable<String> choices = argument.completionCandidates();
        if (choices != null) {
            choices.forEach(choice -> System.out.println("command " + path + "=" + choice.toLowerCase(Locale.ROOT)));
        }
    }
}
