package dev.nettyrdma.stream;

import static io.netty.buffer.ByteBufUtil.decodeHexDump;
import static io.netty.buffer.ByteBufUtil.hexDump;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class HelloTest {
    private static final String VERSION_1 = "4e52444d 00 01 01 08 00000000 00001040 00020040 00200000";

    private static byte[] bytes(String hex) {
        return decodeHexDump(hex.replace(" ", ""));
    }

    @Test
    void version1OnTheWire() throws Exception {
        Hello hello = new Hello(1, 1, 4160, 131_136, 8, 2 << 20, 0);

        assertThat(hello.encode()).isEqualTo(bytes(VERSION_1));
        assertThat(Hello.decode(bytes(VERSION_1))).isEqualTo(hello);
        assertThat(hexDump(Rejection.VERSION.encode())).isEqualTo("4e52444d020101");
    }

    @Test
    void aLaterReleaseIsAnsweredInTheHighestCommonVersion() throws Exception {
        Hello later = Hello.decode(bytes("4e52444d 00 01 09 08 ffffffff 00001040 00020040 00200000 abcdef"));

        assertThat(Hello.decode(bytes(VERSION_1)).answering(later).encode()).isEqualTo(bytes(VERSION_1));
    }

    @ParameterizedTest
    @CsvSource({
        "'', MALFORMED, does not speak",
        "474554202f20485454502f312e310d0a, MALFORMED, does not speak",
        "4e52444d 00 02 03, VERSION, versions 2 to 3 and this end 1 to 1",
        "4e52444d 00 01 00 08 00000000 00001040 00020040 00200000, VERSION, versions 1 to 0",
        "4e52444d 00 01 01 08, MALFORMED, only 8 bytes",
        "4e52444d 00 01 01 02 00000000 00001040 00020040 00200000, MALFORMED, slot count",
        "4e52444d 00 01 01 21 00000000 00001040 00020040 00200000, MALFORMED, slot count",
        "4e52444d 00 01 01 08 00000000 00000010 00020040 00200000, MALFORMED, small slot size",
        "4e52444d 00 01 01 08 00000000 00001040 00000040 00200000, MALFORMED, large slot size",
        "4e52444d 00 01 01 08 00000000 00001040 00020040 ffffffff, MALFORMED, is 4294967295"
    })
    void aBadHelloIsRefusedWithItsReason(String hex, Rejection rejection, String reason) {
        Hello.Unacceptable refusal = catchThrowableOfType(Hello.Unacceptable.class, () -> Hello.decode(bytes(hex)));

        assertThat(refusal).hasMessageContaining(reason);
        assertThat(refusal.rejection()).isEqualTo(rejection);
    }

    @Test
    void aRejectionIsPutIntoOurOwnWords() {
        assertThat(Rejection.describe(Rejection.RESOURCES.encode())).contains("short of registered memory");
        assertThat(Rejection.describe(bytes("4e52444d 02 04 05"))).contains("versions 4 to 5");
        assertThat(Rejection.describe(bytes("4e52444d ff 01 01 0a0d1b"))).endsWith("with code 255");
        assertThat(Rejection.describe(bytes("0102030405060708"))).isNull();
    }
}
