package dev.nettyrdma;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.domain.JavaModifier;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import org.junit.jupiter.api.Test;

/** Each package uses only those below it, and knows nothing that is not its job. */
class ArchitectureTest {
    private static final JavaClasses CLASSES = new ClassFileImporter()
            .withImportOption(location -> !location.contains("-tests.jar"))
            .withImportOption(ImportOption.Predefined.DO_NOT_INCLUDE_TESTS)
            .importPackages("dev.nettyrdma");

    private static final String FACE = "dev.nettyrdma";
    private static final String LINK = "dev.nettyrdma.link";
    private static final String STREAM = "dev.nettyrdma.stream";
    private static final String MEMORY = "dev.nettyrdma.memory";
    private static final String FABRIC = "dev.nettyrdma.fabric";
    private static final String BINDINGS = "dev.nettyrdma.bindings";
    private static final String FFM = "java.lang.foreign";
    private static final String CHANNELS = "io.netty.channel..";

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
    void layersUseOnlyWhatIsBelowThem() {
        forbid("dev.nettyrdma.micrometer", LINK, STREAM, MEMORY, FABRIC, BINDINGS);
        forbid(FACE, BINDINGS, "dev.nettyrdma.micrometer", "io.micrometer..");
        noClasses()
                .that()
                .resideInAPackage(FACE)
                .and()
                .doNotHaveSimpleName("RdmaRegion")
                .should()
                .dependOnClassesThat()
                .resideInAPackage(FFM)
                .check(CLASSES);
        forbid(LINK, FACE, BINDINGS, FFM, CHANNELS);
        forbid(STREAM, FACE, LINK, FABRIC, BINDINGS, FFM, CHANNELS, "io.netty.util.concurrent");
        forbid(MEMORY, FACE, LINK, STREAM, BINDINGS, CHANNELS);
        forbid(FABRIC, FACE, LINK, STREAM, MEMORY, "io.netty..");
    }

    @Test
    void theStreamHasNoClockAndNoThread() {
        noClasses()
                .that()
                .resideInAPackage(STREAM)
                .should()
                .callMethod(System.class, "nanoTime")
                .orShould()
                .dependOnClassesThat()
                .areAssignableTo(Thread.class)
                .check(CLASSES);
    }

    @Test
    void nettysInternalsAreLeftAlone() {
        forbid("dev.nettyrdma..", "io.netty.util.internal..");
    }

    @Test
    void thePublicTypesAreTheIntendedOnes() {
        assertThat(CLASSES.stream()
                        .filter(type -> type.getPackageName().equals(FACE)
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
                        "RdmaWriteEvent");
    }
}
