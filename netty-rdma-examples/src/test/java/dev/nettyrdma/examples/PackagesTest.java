package dev.nettyrdma.examples;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Keeps the examples fit to be copied. */
class PackagesTest {
    private static final JavaClasses CLASSES = new ClassFileImporter()
            .withImportOption(new ImportOption.DoNotIncludeTests())
            .importPackagesOf(Main.class);

    @Test
    void packagesFormNoCycle() {
        slices().matching("dev.nettyrdma.(**)").should().beFreeOfCycles().check(CLASSES);
    }

    @Test
    void anExampleNeedsOnlyItsOwnPackageAndPublicApis() {
        Stream.of("echo", "pingpong", "datagram", "rma", "rpc")
                .map(subject -> "dev.nettyrdma.examples." + subject)
                .forEach(example -> classes()
                        .that()
                        .resideInAPackage(example)
                        .should()
                        .onlyDependOnClassesThat()
                        .resideInAnyPackage(
                                example,
                                "dev.nettyrdma",
                                "java..",
                                "io.netty..",
                                "io.grpc..",
                                "org.HdrHistogram",
                                "org.jspecify..")
                        .check(CLASSES));
    }
}
