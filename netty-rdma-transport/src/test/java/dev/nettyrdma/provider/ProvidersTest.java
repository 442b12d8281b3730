package dev.nettyrdma.provider;

import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.stream.Geometry;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Catches the mistakes in a new provider that would otherwise show only as failed connections. */
class ProvidersTest {
    @Test
    void noTwoProvidersShareANameOrAnOfferCode() {
        assertThat(Providers.ALL.stream().map(Provider::name)).doesNotHaveDuplicates();
        for (Provider provider : Providers.ALL) {
            if (provider instanceof RdmProvider rdm) {
                assertThat(Providers.withOfferCode(rdm.offerCode())).isSameAs(rdm);
            }
        }
    }

    @ParameterizedTest
    @CsvSource({"1, shm", "2, efa", "3, rxm"})
    void theOfferCodesAreThoseOfTheProtocol(int code, String name) {
        assertThat(Providers.withOfferCode(code)).hasToString(name);
    }

    @Test
    void everyProviderHasTheQueueDepthThatTheLinksAreSizedFor() {
        for (Provider provider : Providers.ALL) {
            if (provider instanceof FabricProvider fabric) {
                assertThat(fabric.geometry().queueDepth()).as(fabric.name()).isEqualTo(Geometry.DEFAULT.queueDepth());
            }
        }
    }
}
