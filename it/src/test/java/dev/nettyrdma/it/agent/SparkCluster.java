package dev.nettyrdma.it.agent;

import static org.assertj.core.api.Assertions.assertThat;

import dev.nettyrdma.testing.Await;
import dev.nettyrdma.testing.Jvm;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** A Spark master, a worker, two executors and a driver that runs {@code Shuffle}, each in a JVM of its own. */
final class SparkCluster implements AutoCloseable {
    private static final Program DRIVER = new Program("spark", "Shuffle");

    private final Path home;
    private final List<Jvm> jvms = new ArrayList<>();
    private final Jvm worker;
    private final Jvm driver;
    private int jobs;

    /**
     * Starts the cluster.
     *
     * @param flags for every JVM
     * @param settings Spark's, each as {@code name=value}
     */
    SparkCluster(Path home, List<String> flags, int megabytes, String... settings) throws Exception {
        this.home = home;
        Files.createFile(home.resolve("RELEASE"));
        Path jars = Files.createDirectory(home.resolve("jars"));
        for (String jar : Program.jarsOf("spark").split(":", -1)) {
            Files.createSymbolicLink(jars.resolve(Path.of(jar).getFileName()), Path.of(jar));
        }
        List<String> all = new ArrayList<>(flags);
        Stream.of(settings).forEach(setting -> all.add("-D" + setting));
        Stream.of("java.lang.invoke", "java.nio", "sun.nio.ch")
                .forEach(name -> all.add("--add-opens=java.base/" + name + "=ALL-UNNAMED"));
        all.addAll(List.of(
                "-Xmx1g",
                "--sun-misc-unsafe-memory-access=allow",
                "-Dspark.master.rest.enabled=false",
                "-Dspark.ui.enabled=false",
                "-Dspark.local.dir=" + home));
        try {
            Jvm master = start(
                    all,
                    "org.apache.spark.deploy.master.Master",
                    "--host",
                    Agents.HOST,
                    "--port",
                    "0",
                    "--webui-port",
                    "0");
            Pattern started = Pattern.compile("Starting Spark master at (\\S+)");
            Await.isTrueWithin(
                    Program.PATIENCE,
                    () -> started.matcher(master.output()).find()
                            || !master.handle().isAlive());
            Matcher url = started.matcher(master.output());
            assertThat(url.find()).as(master.output()).isTrue();
            worker = start(
                    all,
                    "org.apache.spark.deploy.worker.Worker",
                    "--host",
                    Agents.HOST,
                    "--webui-port",
                    "0",
                    "--cores",
                    "2",
                    "--memory",
                    "2g",
                    url.group(1));
            all.addAll(List.of(
                    "-Dspark.master=" + url.group(1),
                    "-Dspark.app.name=shuffle",
                    "-Dspark.executor.cores=1",
                    "-Dspark.executor.memory=768m",
                    "-Dspark.executor.extraClassPath=" + DRIVER.classes(),
                    "-Dspark.executor.extraJavaOptions=" + String.join(" ", flags),
                    "-Dspark.scheduler.minRegisteredResourcesRatio=1",
                    "-Dspark.cores.max=2",
                    "-Dspark.scheduler.maxRegisteredResourcesWaitingTime=1h",
                    // Executors on one host would otherwise read each other's files.
                    "-Dspark.shuffle.readHostLocalDisk=false"));
            driver = start(all, "example.Shuffle", String.valueOf(megabytes));
        } catch (Exception | AssertionError e) {
            close();
            throw e;
        }
    }

    private Jvm start(List<String> flags, String mainClass, String... arguments) throws IOException {
        List<String> command = new ArrayList<>(List.of(Jvm.JAVA));
        command.addAll(flags);
        command.addAll(List.of("-cp", DRIVER.classes() + ":" + home.resolve("jars/*"), mainClass));
        command.addAll(List.of(arguments));
        Jvm jvm = new Jvm(
                command,
                Map.of(
                        "SPARK_HOME",
                        home.toString(),
                        "SPARK_SCALA_VERSION",
                        "2.13",
                        "SPARK_LOCAL_IP",
                        Agents.HOST,
                        "SPARK_LOCAL_HOSTNAME",
                        Agents.HOST,
                        "JAVA_HOME",
                        System.getProperty("java.home")));
        jvms.add(jvm);
        return jvm;
    }

    /** Has the driver run a command, which fails unless every record arrives, and returns the milliseconds that it took. */
    long run(String command) throws Exception {
        driver.tell(command);
        return Long.parseLong(driver.awaitLine("job " + ++jobs + " took ms ", Program.PATIENCE));
    }

    boolean hasRegistered(int executors) {
        return driver.output()
                        .lines()
                        .filter(line -> line.contains("Registered executor"))
                        .count()
                >= executors;
    }

    List<ProcessHandle> executors() {
        return worker.handle().children().toList();
    }

    /** Ends the application, and returns the driver's output. */
    String finish() throws Exception {
        return Program.stop(driver);
    }

    @Override
    public void close() throws InterruptedException {
        for (Jvm jvm : jvms.reversed()) {
            List<ProcessHandle> children = jvm.handle().children().toList();
            jvm.close();
            children.forEach(ProcessHandle::destroyForcibly);
            children.forEach(child -> child.onExit().join());
        }
    }
}
