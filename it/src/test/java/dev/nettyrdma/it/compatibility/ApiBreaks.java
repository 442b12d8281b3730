package dev.nettyrdma.it.compatibility;

import japicmp.cmp.JApiCmpArchive;
import japicmp.cmp.JarArchiveComparator;
import japicmp.cmp.JarArchiveComparatorOptions;
import japicmp.filter.JavadocLikePackageFilter;
import japicmp.model.AccessModifier;
import japicmp.model.JApiBehavior;
import japicmp.model.JApiChangeStatus;
import japicmp.model.JApiClass;
import japicmp.model.JApiCompatibility;
import japicmp.model.JApiCompatibilityChangeType;
import japicmp.model.JApiHasAccessModifier;
import japicmp.model.JApiImplementedInterface;
import japicmp.model.JApiMethod;
import japicmp.model.JApiParameter;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import javassist.CtClass;
import javassist.Modifier;

/** Has japicmp find the changes that would stop a user's code from linking or from compiling. */
final class ApiBreaks {
    private ApiBreaks() {}

    /** Returns a line for each break in the given packages. Their subpackages do not count. */
    static List<String> between(Build release, Build today, Set<String> packages) {
        JarArchiveComparatorOptions options = new JarArchiveComparatorOptions();
        options.setAccessModifier(AccessModifier.PROTECTED);
        packages.forEach(name -> options.getFilters().getIncludes().add(new JavadocLikePackageFilter(name, true)));
        // Both sides get today's libraries, so that a change in Netty is not taken for one of ours.
        options.setClassPathMode(JarArchiveComparatorOptions.ClassPathMode.TWO_SEPARATE_CLASSPATHS);
        options.setOldClassPath(classPath(release));
        options.setNewClassPath(classPath(today));
        return new JarArchiveComparator(options)
                .compare(archives(release), archives(today)).stream()
                        .filter(type ->
                                type.getOldClass().filter(ApiBreaks::isVisible).isPresent())
                        .flatMap(type -> breaksIn(type, packages))
                        .toList();
    }

    private static Stream<String> breaksIn(JApiClass type, Set<String> packages) {
        String name = type.getFullyQualifiedName();
        return Stream.of(
                        breaks(type).filter(change -> !isHarmless(type, change)).map(change -> name + ": " + change),
                        describe(name + " extends " + type.getSuperclass().getSuperclassOld(), type.getSuperclass()),
                        type.getInterfaces().stream()
                                .filter(each -> isApi(each, packages))
                                .flatMap(each -> describe(name + " implements " + each.getFullyQualifiedName(), each)),
                        usable(type.getFields()).flatMap(each -> describe(name + "." + each.getName(), each)),
                        usable(type.getConstructors()).flatMap(each -> breaksIn(name, each)),
                        usable(type.getMethods()).flatMap(each -> breaksIn(name + "." + each.getName(), each)))
                .flatMap(lines -> lines);
    }

    /** Leaves out the members that the release hid. New ones stay, since a new abstract method is a break. */
    private static <M extends JApiHasAccessModifier> Stream<M> usable(List<M> members) {
        return members.stream()
                .filter(member -> member.getAccessModifier()
                        .getOldModifier()
                        .map(old -> old == AccessModifier.PUBLIC || old == AccessModifier.PROTECTED)
                        .orElse(true));
    }

    /** japicmp notes a change of type arguments on the parameter or the return type, and not on their method. */
    private static Stream<String> breaksIn(String name, JApiBehavior behavior) {
        List<JApiCompatibility> parts = new ArrayList<>(behavior.getParameters());
        parts.add(behavior);
        if (behavior instanceof JApiMethod method) {
            parts.add(method.getReturnType());
        }
        return parts.stream().flatMap(part -> describe(name + parameters(behavior), part));
    }

    /** Tells whether a change to a class is one that japicmp calls a break, though it cannot affect a user. */
    private static boolean isHarmless(JApiClass type, JApiCompatibilityChangeType change) {
        return switch (change) {
            // When a class gains its first type parameters, its old uses compile and link as uses of the raw type.
            case CLASS_GENERIC_TEMPLATE_CHANGED ->
                type.getGenericTemplates().stream().allMatch(each -> each.getChangeStatus() == JApiChangeStatus.NEW);
            // A new abstract method breaks only subclasses, and a final class has none.
            case METHOD_ABSTRACT_ADDED_IN_IMPLEMENTED_INTERFACE, METHOD_ABSTRACT_ADDED_IN_SUPERCLASS ->
                Modifier.isFinal(type.getOldClass().orElseThrow().getModifiers());
            default -> false;
        };
    }

    /** Tells whether a user can name an interface. One that only shares code within the project is free to change. */
    private static boolean isApi(JApiImplementedInterface implemented, Set<String> packages) {
        CtClass type = implemented.getCtClass();
        return isVisible(type)
                && (packages.contains(type.getPackageName()) || !type.getName().startsWith("dev.nettyrdma."));
    }

    private static boolean isVisible(CtClass type) {
        return Modifier.isPublic(type.getModifiers()) || Modifier.isProtected(type.getModifiers());
    }

    private static Stream<String> describe(String name, JApiCompatibility element) {
        return breaks(element).map(change -> name + ": " + change);
    }

    private static Stream<JApiCompatibilityChangeType> breaks(JApiCompatibility element) {
        return element.getCompatibilityChanges().stream()
                .filter(change -> !change.isBinaryCompatible() || !change.isSourceCompatible())
                .map(change -> change.getType());
    }

    private static String parameters(JApiBehavior behavior) {
        return behavior.getParameters().stream()
                .map(JApiParameter::getType)
                .collect(Collectors.joining(", ", "(", ")"));
    }

    private static List<JApiCmpArchive> archives(Build build) {
        return build.moduleJars().stream()
                .map(jar -> new JApiCmpArchive(jar.toFile(), build.name()))
                .toList();
    }

    private static List<String> classPath(Build build) {
        return Stream.concat(build.moduleJars().stream(), Build.libraries().stream())
                .map(Path::toString)
                .toList();
    }
}
