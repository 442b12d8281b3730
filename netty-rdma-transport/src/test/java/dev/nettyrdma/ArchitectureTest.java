package dev.nettyrdma;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaAccess;
import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.domain.JavaModifier;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import dev.nettyrdma.provider.Providers;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;

/** Holds the code to the shape that {@code docs/architecture.md} describes. */
class ArchitectureTest {
    private static final String ROOT = "dev.nettyrdma";
    private static final String BINDINGS = ROOT + ".bindings";
    private static final String FFM = "java.lang.foreign";
    private static final String NETTY_CHANNELS = "io.netty.channel..";

    /** Every package, from the top down. Each may use only those after it. */
    private static final List<String> LAYERS = List.of(
            in("micrometer"),
            ROOT,
            in("channel"),
            in("carrier"),
            in("option"),
            in("status"),
            in("management"),
            in("connect"),
            in("path"),
            in("rma"),
            in("datagram"),
            in("rdm"),
            in("msg"),
            in("provider"),
            in("loop"),
            in("stream"),
            in("memory"),
            in("fabric"));

    private static final JavaClasses CLASSES = new ClassFileImporter()
            .withImportOption(location -> !location.contains("-tests.jar"))
            .withImportOption(location -> !location.contains("/bindings/") && !location.contains("/examples/"))
            .withImportOption(location -> !location.contains("/nettyrdma/agent/")
                    && !location.contains("/reactor/")
                    && !location.contains("/vertx/"))
            .withImportOption(ImportOption.Predefined.DO_NOT_INCLUDE_TESTS)
            .importPackages(ROOT);

    private static String in(String name) {
        return ROOT + "." + name;
    }

    private static void forbid(String user, String... used) {
        noClasses()
                .that()
                .resideInAPackage(user)
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage(used)
                .check(CLASSES);
    }

    @Test
    void everyPackageHasItsPlaceInTheOrder() {
        assertThat(CLASSES.stream().map(JavaClass::getPackageName).distinct())
                .containsExactlyInAnyOrderElementsOf(LAYERS);
    }

    @Test
    void eachPackageUsesOnlyThoseBelowIt() {
        for (int layer = 1; layer < LAYERS.size(); layer++) {
            forbid(LAYERS.get(layer), LAYERS.subList(0, layer).toArray(String[]::new));
        }
    }

    @Test
    void noPackagesFormACycle() {
        slices().matching("dev.(**)").should().beFreeOfCycles().check(CLASSES);
    }

    /** Source files are not at hand in every run, so this weighs each package by its methods and constructors. */
    @Test
    void noPackageHoldsMoreThanAFifthOfTheTransport() {
        Map<String, Integer> sizes = CLASSES.stream()
                .collect(Collectors.groupingBy(
                        JavaClass::getPackageName,
                        Collectors.summingInt(type -> type.getCodeUnits().size())));
        int total = sizes.values().stream().mapToInt(Integer::intValue).sum();

        assertThat(sizes).allSatisfy((name, size) -> assertThat(size).as(name).isLessThanOrEqualTo(total / 5));
    }

    @Test
    void nativeCallsStayAtTheBottom() {
        noClasses()
                .that()
                .resideOutsideOfPackage(in("fabric"))
                .should()
                .dependOnClassesThat()
                .resideInAPackage(BINDINGS)
                .check(CLASSES);
        // RdmaRegion is the exception, since users give it a MemorySegment.
        noClasses()
                .that()
                .resideOutsideOfPackages(in("fabric"), in("memory"))
                .and()
                .doNotHaveSimpleName("RdmaRegion")
                .should()
                .dependOnClassesThat()
                .resideInAPackage(FFM)
                .check(CLASSES);
        forbid(in("fabric"), "io.netty..");
    }

    /** The loop is the exception, since it sleeps in Netty's epoll handler. */
    @Test
    void nettysChannelsStayAtTheTop() {
        for (String layer : LAYERS.subList(LAYERS.indexOf(in("connect")), LAYERS.size())) {
            if (!layer.equals(in("loop"))) {
                forbid(layer, NETTY_CHANNELS);
            }
        }
    }

    @Test
    void theMetersNeedOnlyThePublicTypesAndTheProvidersNames() {
        forbid(
                in("micrometer"),
                LAYERS.stream()
                        .filter(layer ->
                                !List.of(in("micrometer"), ROOT, in("provider")).contains(layer))
                        .toArray(String[]::new));
        noClasses()
                .that()
                .resideOutsideOfPackage(in("micrometer"))
                .should()
                .dependOnClassesThat()
                .resideInAPackage("io.micrometer..")
                .check(CLASSES);
    }

    /** All other code asks a provider for a trait. These three are about one provider by their nature. */
    @Test
    void hardlyAClassNamesAProvider() {
        assertThat(CLASSES.get(Providers.class).getFieldAccessesToSelf().stream()
                        .filter(access -> !access.getName().equals("ALL"))
                        .map(JavaAccess::getOriginOwner)
                        .filter(type -> !type.getPackageName().equals(in("provider")))
                        .map(JavaClass::getSimpleName))
                .containsOnly("Rdma", "DatagramCatalog", "SocketCarrier");
    }

    @Test
    void theStreamIsAPureStateMachine() {
        forbid(in("stream"), in("fabric"), "io.netty.util.concurrent");
        noClasses()
                .that()
                .resideInAPackage(in("stream"))
                .should()
                .callMethod(System.class, "nanoTime")
                .orShould()
                .dependOnClassesThat()
                .areAssignableTo(Thread.class)
                .check(CLASSES);
    }

    /** A program under the agent may have no epoll jar, so all that the agent can reach must do without. */
    @Test
    void fewClassesNeedEpoll() {
        noClasses()
                .that()
                .haveNameNotMatching(".*\\.(Epoll\\w+(\\$\\w+)?|Rdma|RdmaIoHandler|NettyVersions)")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage("io.netty.channel.epoll", "io.netty.channel.unix")
                .check(CLASSES);
    }

    @Test
    void nettysInternalsAreLeftAlone() {
        forbid("dev.nettyrdma..", "io.netty.util.internal..");
    }

    @Test
    void thePublicTypesAreTheIntendedOnes() {
        assertThat(CLASSES.stream()
                        .filter(type -> type.getPackageName().equals(ROOT)
                                && type.getModifiers().contains(JavaModifier.PUBLIC))
                        .map(JavaClass::getSimpleName))
                .containsExactlyInAnyOrder(
                        "Rdma",
                        "RdmaConfig",
                        "Builder",
                        "RdmaIoHandler",
                        "Factory",
                        "RdmaEventLoop",
                        "RdmaEventLoopGroup",
                        "RdmaStats",
                        "RdmaChannel",
                        "RdmaServerChannel",
                        "RdmaChannelOption",
                        "RdmaByteBufAllocator",
                        "RdmaDatagramChannel",
                        "RdmaRegion",
                        "Access",
                        "RdmaRemoteRegion",
                        "RdmaPathEvent",
                        "RdmaWriteEvent");
    }
}
