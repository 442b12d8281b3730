package dev.nettyrdma.option;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.nettyrdma.RdmaByteBufAllocator;
import dev.nettyrdma.RdmaChannel;
import dev.nettyrdma.RdmaChannelOption;
import dev.nettyrdma.RdmaConfig;
import dev.nettyrdma.RdmaEventLoopGroup;
import dev.nettyrdma.RdmaServerChannel;
import dev.nettyrdma.memory.ByteSize;
import io.netty.channel.ChannelConfig;
import io.netty.channel.ChannelOption;
import io.netty.channel.socket.SocketChannelConfig;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Options and settings: accepted, read back, and refused by name. */
class OptionsTest {
    private static void assertReadsBack(ChannelConfig config, Map<ChannelOption<?>, Object> options) {
        options.forEach((option, value) -> {
            @SuppressWarnings("unchecked")
            ChannelOption<Object> key = (ChannelOption<Object>) option;
            assertThat(config.setOption(key, value)).as(option.name()).isTrue();
            assertThat(config.getOption(key)).isEqualTo(value);
        });
        assertThat(config.getOptions()).containsAllEntriesOf(options);
    }

    @Test
    void aChannelTakesTheUsualTcpOptions() {
        SocketChannelConfig config = new RdmaChannel().config();

        assertReadsBack(
                config,
                Map.of(
                        ChannelOption.SO_KEEPALIVE,
                        true,
                        ChannelOption.TCP_NODELAY,
                        false,
                        ChannelOption.SO_REUSEADDR,
                        true,
                        ChannelOption.SO_LINGER,
                        3,
                        ChannelOption.SO_SNDBUF,
                        1000,
                        ChannelOption.SO_RCVBUF,
                        2000,
                        ChannelOption.IP_TOS,
                        0x10,
                        ChannelOption.ALLOW_HALF_CLOSURE,
                        true,
                        RdmaChannelOption.PROVIDERS,
                        "tcp",
                        RdmaChannelOption.LIVENESS_TIMEOUT_MILLIS,
                        0));

        assertThat(List.of(
                        config.getSoLinger(),
                        config.getSendBufferSize(),
                        config.getReceiveBufferSize(),
                        config.getTrafficClass()))
                .containsExactly(3, 1000, 2000, 0x10);
        assertThat(config.getAllocator()).isSameAs(RdmaByteBufAllocator.DEFAULT);
        assertThat(config.setOption(ChannelOption.SO_BROADCAST, true)).isFalse();
    }

    @Test
    void aServerChannelTakesTheUsualTcpOptions() {
        assertReadsBack(
                new RdmaServerChannel().config(),
                Map.of(ChannelOption.SO_BACKLOG, 7, ChannelOption.SO_REUSEADDR, false, ChannelOption.SO_RCVBUF, 2000));
    }

    @Test
    void aBadOptionIsRefusedByName() {
        ChannelConfig config = new RdmaChannel().config();

        assertThatThrownBy(() -> config.setOption(RdmaChannelOption.PROVIDERS, "verbs,roce"))
                .isInstanceOf(IllegalArgumentException.class)
                .hasMessageContainingAll("PROVIDERS", "'roce'", "verbs, tcp");
        assertThatThrownBy(() -> config.setOption(RdmaChannelOption.LIVENESS_TIMEOUT_MILLIS, -1))
                .hasMessageContainingAll("LIVENESS_TIMEOUT_MILLIS", "negative");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "verbs,tcp",
                "Verbs, TCP",
                " verbs tcp ",
                "verbs,tcp,",
                "[verbs, tcp]",
                "\"verbs\",\"tcp\"",
                "verbs,verbs,tcp"
            })
    void providersAreReadAsPeopleTypeThem(String text) {
        assertThat(RdmaConfig.builder().providers(text).build().providers()).containsExactly("verbs", "tcp");
    }

    @ParameterizedTest
    @CsvSource({
        "50us, 50000",
        "50 µs, 50000",
        "50μs, 50000",
        "50 microseconds, 50000",
        "50usec, 50000",
        "0.2MS, 200000",
        "1s, 1000000000",
        "500ns, 500",
        "0, 0"
    })
    void timesAreReadAsPeopleTypeThem(String text, long nanos) {
        assertThat(Durations.parse("setting", text).toNanos()).isEqualTo(nanos);
    }

    @ParameterizedTest
    @CsvSource({
        "64m, 67108864",
        "64MiB, 67108864",
        "64 MB, 67108864",
        "64Mi, 67108864",
        "1.5G, 1610612736",
        "512k, 524288",
        "1_000, 1000",
        "100 bytes, 100",
        "0, 0"
    })
    void sizesAreReadAsPeopleTypeThem(String text, long bytes) {
        assertThat(ByteSize.parse("setting", text)).isEqualTo(bytes);
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "providers | ''",
                "providers | verbs+tcp",
                "spinTime | 50",
                "spinTime | -1us",
                "spinTime | 5m",
                "spinTime | 9999s",
                "maxRegisteredMemory | lots",
                "maxRegisteredMemory | -1",
                "maxRegisteredMemory | 1,5g",
                "maxRegisteredMemory | 1.5",
                "maxRegisteredMemory | 99999999999t"
            })
    void aBadPropertyIsRefusedByName(String name, String value) {
        String property = "dev.nettyrdma." + name;
        System.setProperty(property, value);
        try {
            assertThatThrownBy(RdmaEventLoopGroup::new)
                    .isInstanceOf(IllegalArgumentException.class)
                    .hasMessageStartingWith(property + ": ");
        } finally {
            System.clearProperty(property);
        }
    }

    @Test
    void theDefaultsPreferVerbs() {
        assertThat(RdmaConfig.builder().build().providers()).containsExactly("verbs", "tcp");
    }
}
