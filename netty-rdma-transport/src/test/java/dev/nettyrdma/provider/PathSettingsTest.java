package dev.nettyrdma.provider;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.netty.util.NetUtil;
import java.math.BigInteger;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The two settings for paths, as people type them. */
class PathSettingsTest {
    private static final List<Adapter> ADAPTERS = Stream.of("mlx5_0 ib0", "mlx5_1 ib1", "mlx5_10 eth2.100")
            .map(names -> new Adapter(
                    names.split(" ", 2)[0], names.split(" ", 2)[1], Subnet.parse("10.1.0.1/24"), BigInteger.ZERO))
            .toList();

    private static List<String> twins(String map, String address) {
        return AddressMap.parse("map", map).twinsOf(InetAddress.ofLiteral(address)).stream()
                .map(NetUtil::toAddressString)
                .toList();
    }

    private static String allowed(String devices) {
        return ADAPTERS.stream()
                .filter(DeviceFilter.parse("devices", devices)::allows)
                .map(Adapter::device)
                .collect(Collectors.joining(" "));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "10.0.0.0/22=192.168.4.0/22",
                " 10.0.0.0/22 -> 192.168.4.0/22 ",
                "'10.0.0.0/22 => 192.168.4.0/22;'",
                "10.0.0.0/22:192.168.4.0/22",
                "\u201C10.0.0.0 / 22\u00A0\u2192 192.168.4.0/22\u201D",
                "[10.0.1.17/255.255.252.0=192.168.5.17/22]",
                "fd00::/64=fd01::/64,\n10.0.0.0/22=192.168.4.0/22",
                "10.0.2.*=192.168.6.*",
                "10.0.2.7=192.168.6.7"
            })
    void aMapKeepsTheHostPart(String map) {
        assertThat(twins(map, "10.0.2.7")).containsExactly("192.168.6.7");
        assertThat(twins(map, "10.0.4.7")).isEmpty();
        assertThat(AddressMap.parse("map", map).ordinaryOf(new InetSocketAddress("192.168.6.7", 80)))
                .isEqualTo(new InetSocketAddress("10.0.2.7", 80));
    }

    @Test
    void aSubnetMayHaveATwinOnEachRail() {
        assertThat(twins("10.0.0.0/24=10.1.0.0/24, 10.2.0.0/24; 10.0.0.0/24=10.3.0.0/24", "10.0.0.9"))
                .containsExactly("10.1.0.9", "10.2.0.9", "10.3.0.9");
        assertThat(twins("[FD00::]/64=[fd01::]/64", "fd00::1:2")).containsExactly("fd01::1:2");
        assertThat(twins("", "10.0.0.9")).isEmpty();
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "10.0.0.0/24|is no pair",
                "10.0.0.0/24,10.1.0.0/24|is no pair",
                "10.0.0.0/24=|is no pair",
                "10.0.0.0/24=10.1.0.0/24;10.0.1.0/24 10.2.0.0/24|is no pair",
                "10.0.0.0/24=10.1.0.0/24;10.0.1.0/24=10.1.0.0/24|the twin of both",
                "10.0.0.7/24=10.1.0.9/24|different host parts",
                "10.0.0.0/16=10.1.0.0/24|the same IP version and prefix length",
                "10.0.0.0=10.1.0.0|add its prefix length",
                "127.0.0.0/24=10.1.0.0/24|loopback",
                "0.0.0.0/0=0.0.0.0/0|loopback",
                "eth0=ib0|host names cannot be used"
            })
    void aDoubtfulMapIsRefusedWithTheCause(String map, String cause) {
        assertThatThrownBy(() -> AddressMap.parse("map", map))
                .hasMessageStartingWith("map: ")
                .hasMessageContaining(cause);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "mlx5_0,mlx5_1",
                " MLX5_0 ; mlx5_1, ",
                "\"mlx5_0 mlx5_1\"",
                "[mlx5_0,\u00A0mlx5_1]",
                "mlx5_0:1,mlx5_1:1",
                "mlx5_0/1,ib1",
                "=mlx5_0,mlx5_1",
                "ib*",
                "^mlx5_10",
                "^=eth2.100"
            })
    void devicesAreNamedWhole(String devices) {
        assertThat(allowed(devices)).isEqualTo("mlx5_0 mlx5_1");
    }

    @ParameterizedTest
    @ValueSource(strings = {"", " ", "all", "*"})
    void noListMeansEveryDevice(String devices) {
        assertThat(allowed(devices)).isEqualTo("mlx5_0 mlx5_1 mlx5_10");
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {"mlx5_0:2|name its interface", "0,1|is a number", "10.1.0.1|is a number", "^|is not the name"})
    void aDoubtfulListIsRefusedWithTheCause(String devices, String cause) {
        assertThatThrownBy(() -> allowed(devices))
                .hasMessageStartingWith("devices: ")
                .hasMessageContaining(cause);
    }

    @Test
    void aListSaysWhichNamesMatchNothingAndWhatThereIs() {
        assertThat(DeviceFilter.parse("devices", "ib0,mxl5_1").unmatched(new Adapters.Survey(ADAPTERS, Set.of())))
                .containsExactly("mxl5_1");
        assertThat(DeviceFilter.parse("devices", "mlx5").whyNone(new Adapters.Survey(ADAPTERS, Set.of())))
                .isEqualTo("devices=mlx5 leaves out every device that is up: [mlx5_0, mlx5_1, mlx5_10]");
    }
}
