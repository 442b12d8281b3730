package dev.nettyrdma.it.manual;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The Maven projects that a reader of the manual would write, and some with the mistakes that it warns of. */
enum Project {
    README("", Xml.TRANSPORT),
    METRICS("", Xml.TRANSPORT + "{{docs/operations.md#metrics xml 1}}"),
    GRPC_FIRST("", Xml.GRPC + Xml.TRANSPORT),
    GRPC_LAST("", Xml.TRANSPORT + Xml.GRPC),
    OLDEST_GRPC("", Xml.withVersion(Xml.GRPC, Xml.oldestGrpc()) + Xml.TRANSPORT),
    FLIGHT_FIRST("", Xml.FLIGHT + Xml.TRANSPORT),
    FLIGHT_LAST("", Xml.TRANSPORT + Xml.FLIGHT),
    FLIGHT_WITH_BOM(Xml.BOM, Xml.FLIGHT + Xml.TRANSPORT),
    REACTOR("", "{{docs/frameworks.md#reactor-netty xml 1}}" + Xml.TRANSPORT),
    SPRING("{{docs/frameworks.md#spring-boot-4 xml 1}}", "{{docs/frameworks.md#spring-boot-4 xml 2}}" + Xml.TRANSPORT),
    VERTX("", "{{docs/frameworks.md#vertx-5 xml 1}}" + Xml.TRANSPORT),
    OLDEST_NETTY(Xml.withVersion(Xml.BOM, "4.2.7.Final"), Xml.TRANSPORT),
    TOO_OLD_NETTY(Xml.withVersion(Xml.BOM, "4.2.6.Final"), Xml.TRANSPORT),
    NETTY_4_1(Xml.withVersion(Xml.BOM, "4.1.130.Final"), Xml.TRANSPORT),
    MIXED_NETTY(Xml.managing(Xml.netty("netty-transport-native-unix-common", "4.2.17.Final")), Xml.TRANSPORT),
    NEWER_CODEC(
            Xml.withVersion(Xml.BOM, "4.2.17.Final"), Xml.netty("netty-codec-base", "4.2.21.Final") + Xml.TRANSPORT);

    private final String settings;
    private final String dependencies;

    Project(String settings, String dependencies) {
        this.settings = settings;
        this.dependencies = dependencies;
    }

    String pom() {
        return Xml.pom(name(), Pages.fill(settings + "<dependencies>" + dependencies + "</dependencies>"));
    }

    /** Pieces of POMs. */
    static final class Xml {
        static final String TRANSPORT = "{{README.md#netty-rdma xml 1}}";
        static final String BOM = "{{docs/frameworks.md#nettys-version xml 1}}";
        static final String GRPC = "{{docs/frameworks.md#grpc xml 1}}";
        static final String FLIGHT = "{{docs/frameworks.md#arrow-flight xml 1}}";

        private Xml() {}

        static String pom(String name, String body) {
            return "<project><modelVersion>4.0.0</modelVersion><groupId>example</groupId><artifactId>" + name
                    + "</artifactId><version>1</version>" + body + "</project>";
        }

        static String withVersion(String xml, String version) {
            return Pages.fill(xml).replaceAll("<version>.*</version>", "<version>" + version + "</version>");
        }

        static String netty(String module, String version) {
            return "<dependency><groupId>io.netty</groupId><artifactId>" + module + "</artifactId><version>" + version
                    + "</version></dependency>";
        }

        static String managing(String dependency) {
            return "<dependencyManagement><dependencies>" + dependency + "</dependencies></dependencyManagement>";
        }

        static String oldestGrpc() {
            Matcher claim = Pattern.compile("oldest\\s+version\\s+that\\s+works\\D+(\\d+\\.\\d+\\.\\d+)")
                    .matcher(Pages.read(Pages.ROOT.resolve("docs/frameworks.md")));
            assertThat(claim.find()).as("the page names the oldest gRPC").isTrue();
            return claim.group(1);
        }
    }
}
