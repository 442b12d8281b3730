package dev.nettyrdma.examples.cli;

import dev.nettyrdma.Rdma;
import dev.nettyrdma.provider.Device;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.TypeConversionException;

/**
 * Parses an address option: {@code HOST:PORT}, {@code [IPv6]:PORT}, a host alone or a port alone. The host defaults to
 * {@link #thisMachine()} and the port to 7471.
 */
public final class HostAndPort implements ITypeConverter<InetSocketAddress> {
    private static final int DEFAULT_PORT = 7471;
    private static final Pattern FORM = Pattern.compile(
            ":?(?<onlyPort>\\d+)|(?:\\[(?<ipv6>.+)]|(?<host>[^:]+))(?::(?<port>\\d+))?|(?<bare>.*:.*:.*)|");

    /** Returns this machine's address on its first RDMA interface, or else its loopback address. */
    public static InetAddress thisMachine() {
        return Device.all().stream()
                .filter(device -> Rdma.hasDevice())
                .flatMap(device -> device.ports().stream())
                .filter(Device.Port::isActive)
                .flatMap(port -> port.addresses().stream())
                .findFirst()
                .orElse(InetAddress.getLoopbackAddress());
    }

    @Override
    public InetSocketAddress convert(String text) {
        Matcher form = FORM.matcher(text.strip());
        if (!form.matches()) {
            throw new TypeConversionException("'" + text + "' is not HOST:PORT");
        }
        String host = firstMatched(form, "ipv6", "host", "bare");
        String port = firstMatched(form, "onlyPort", "port");
        try {
            return new InetSocketAddress(
                    host.isEmpty() ? thisMachine() : InetAddress.getByName(host),
                    port.isEmpty() ? DEFAULT_PORT : Integer.parseInt(port));
        } catch (UnknownHostException e) {
            throw new TypeConversionException("cannot resolve the host '" + host + "'");
        } catch (IllegalArgumentException e) {
            throw new TypeConversionException("the port " + port + " is not between 0 and 65535");
        }
    }

    private static String firstMatched(Matcher form, String... groups) {
        for (String group : groups) {
            if (form.group(group) != null) {
                return form.group(group);
            }
        }
        return "";
    }
}
