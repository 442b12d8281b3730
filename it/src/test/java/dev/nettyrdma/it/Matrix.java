package dev.nettyrdma.it;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.platform.engine.TestTag;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.engine.support.descriptor.MethodSource;
import org.junit.platform.launcher.TestIdentifier;
import org.junit.platform.launcher.TestPlan;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;

/**
 * Turns the table in {@code bin/test}, which describes its own format, into a list of tests for each column. It refuses
 * a table in which a name selects no test, or under which CI would never run some test.
 */
final class Matrix {
    private static final String ROOT_PACKAGE = "dev.nettyrdma.";
    private static final Set<String> CELLS = Set.of("CI", "full", "-");

    private final List<String> columns;
    private final List<Row> rows = new ArrayList<>();

    /** A kind of test: where it runs, and the names that select it. */
    private record Row(String kind, List<String> cells, List<String> names) {}

    /** A test method, with the class that runs it. That may be a subclass of the one that declares it. */
    record Method(String className, String name, String parameterTypes, Set<String> tags) {
        boolean isSelectedBy(String selector) {
            if (selector.startsWith("@")) {
                return tags.contains(selector.substring(1));
            }
            if (selector.endsWith("/")) {
                return className.startsWith(ROOT_PACKAGE + selector.replace('/', '.'));
            }
            String simpleName = className.substring(className.lastIndexOf('.') + 1);
            return selector.equals(simpleName) || selector.equals(simpleName + "#" + name);
        }

        /** Returns the line of an argument file that has JUnit's console launcher run this method. */
        String asArgument() {
            return "\"--select-method=" + className + "#" + name + "(" + parameterTypes + ")\"";
        }
    }

    Matrix(String table) {
        List<String> lines = table.lines()
                .filter(line -> !line.isBlank() && !line.strip().startsWith("#"))
                .toList();
        columns = words(lines.getFirst());
        for (String line : lines.subList(1, lines.size())) {
            if (line.startsWith(" ")) {
                rows.getLast().names().addAll(words(line));
            } else {
                String[] kindAndCells = line.split(":", 2);
                List<String> cells = words(kindAndCells[kindAndCells.length - 1]);
                require(
                        cells.size() == columns.size() && CELLS.containsAll(cells),
                        "this row needs a colon, then CI, full or - for each column: " + line);
                rows.add(new Row(kindAndCells[0], cells, new ArrayList<>()));
            }
        }
    }

    /**
     * Reads the table from standard input, and writes an argument file for each column that has tests.
     *
     * @param args {@code CI} or {@code full}; the directory for the files; the class path that holds the tests; and
     *     then the columns that run in the guest
     */
    public static void main(String[] args) throws IOException {
        Matrix matrix = new Matrix(new String(System.in.readAllBytes(), UTF_8));
        List<String> guestColumns = List.of(args).subList(3, args.length);
        for (var column : matrix.plan(discover(args[2]), args[0], guestColumns).entrySet()) {
            Files.write(
                    Path.of(args[1], column.getKey()),
                    column.getValue().stream().map(Method::asArgument).toList());
        }
    }

    /** Returns the tests of each column that has any, for CI or for the full matrix. */
    Map<String, List<Method>> plan(List<Method> tests, String scope, List<String> guestColumns) {
        Map<String, List<Method>> plan = new LinkedHashMap<>();
        List<Method> left = new ArrayList<>(tests);
        for (Row row : rows) {
            for (Method test : take(row, left)) {
                boolean runsInCi = false;
                for (int i = 0; i < columns.size(); i++) {
                    String cell = row.cells().get(i);
                    boolean canRun = !test.tags().contains("guest") || guestColumns.contains(columns.get(i));
                    if (canRun && (cell.equals("CI") || cell.equals(scope))) {
                        plan.computeIfAbsent(columns.get(i), column -> new ArrayList<>())
                                .add(test);
                        runsInCi |= cell.equals("CI");
                    }
                }
                require(runsInCi, "the row '" + row.kind() + "' has no CI column that can run " + test);
            }
        }
        require(
                left.isEmpty(),
                "add these to a row: "
                        + left.stream().map(Method::className).distinct().toList());
        return plan;
    }

    /** Removes a row's tests from those that the rows above it have left, and returns them. */
    private static List<Method> take(Row row, List<Method> left) {
        List<Method> taken = new ArrayList<>();
        for (String name : row.names()) {
            List<Method> selected =
                    left.stream().filter(test -> test.isSelectedBy(name)).toList();
            require(!selected.isEmpty(), name + " selects no test, or only those that an earlier name has taken");
            left.removeAll(selected);
            taken.addAll(selected);
        }
        return taken;
    }

    private static List<Method> discover(String classPath) {
        Set<Path> roots = Stream.of(classPath.split(":")).map(Path::of).collect(Collectors.toSet());
        TestPlan plan = LauncherFactory.create()
                .discover(LauncherDiscoveryRequestBuilder.request()
                        .selectors(DiscoverySelectors.selectClasspathRoots(roots))
                        .build());
        List<Method> tests = new ArrayList<>();
        for (TestIdentifier engine : plan.getRoots()) {
            for (TestIdentifier test : plan.getDescendants(engine)) {
                // These are in no column: it/installed-jars runs them once the columns are done.
                boolean installed = test.getTags().contains(TestTag.create("installed"));
                if (!installed && test.getSource().orElse(null) instanceof MethodSource source) {
                    tests.add(new Method(
                            source.getClassName(),
                            source.getMethodName(),
                            source.getMethodParameterTypes(),
                            test.getTags().stream().map(TestTag::getName).collect(Collectors.toSet())));
                }
            }
        }
        return tests;
    }

    private static List<String> words(String text) {
        return List.of(text.strip().split(" +"));
    }

    private static void require(boolean condition, String problem) {
        if (!condition) {
            throw new IllegalArgumentException("The table in bin/test: " + problem);
        }
    }
}
