package dev.nettyrdma.agent;

import static java.lang.constant.ConstantDescs.CD_Object;
import static java.lang.constant.ConstantDescs.CD_int;

import java.lang.classfile.ClassBuilder;
import java.lang.classfile.ClassElement;
import java.lang.classfile.ClassFile;
import java.lang.classfile.ClassHierarchyResolver;
import java.lang.classfile.ClassModel;
import java.lang.classfile.ClassTransform;
import java.lang.classfile.CodeBuilder;
import java.lang.classfile.CodeElement;
import java.lang.classfile.CodeTransform;
import java.lang.classfile.MethodModel;
import java.lang.classfile.MethodTransform;
import java.lang.classfile.constantpool.ClassEntry;
import java.lang.classfile.constantpool.PoolEntry;
import java.lang.classfile.instruction.FieldInstruction;
import java.lang.classfile.instruction.InvokeInstruction;
import java.lang.classfile.instruction.ReturnInstruction;
import java.lang.constant.ClassDesc;
import java.lang.instrument.ClassFileTransformer;
import java.lang.instrument.Instrumentation;
import java.security.ProtectionDomain;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Adds the calls of {@code Hooks} to Netty's classes as they load. All but one of the hooks take a value that Netty has
 * just made, and return it or what is to take its place.
 */
public final class Patcher implements ClassFileTransformer {
    private static final String CHANNEL = "channel/Channel";

    private final Consumer<String> notices;

    public Patcher(Instrumentation instrumentation, Consumer<String> notices) {
        this.notices = notices;
        Linker.install(instrumentation, notices);
    }

    @Override
    public byte @Nullable [] transform(
            @Nullable ClassLoader loader,
            String name,
            @Nullable Class<?> redefined,
            @Nullable ProtectionDomain domain,
            byte[] bytes) {
        ClassLoader resources = loader != null ? loader : ClassLoader.getPlatformClassLoader();
        // The default resolver would load classes, which must not happen in the middle of loading one.
        ClassFile files = ClassFile.of(
                ClassFile.ClassHierarchyResolverOption.of(ClassHierarchyResolver.ofResourceParsing(resources)
                        .orElse(ClassHierarchyResolver.defaultResolver())
                        .cached()));
        ClassModel model = files.parse(bytes);
        String netty = findNetty(model, name);
        if (netty == null || resources.getResource(netty + "channel/ChannelPipeline.class") == null) {
            return null;
        }
        if (model.majorVersion() < ClassFile.JAVA_8_VERSION
                || resources.getResource(netty + "channel/IoEventLoop.class") == null) {
            // That is Netty 4.1 or older, in which the calls could not even be linked.
            if (name.endsWith("/AbstractBootstrap")) {
                notices.accept(NettyCopy.offFor(netty.replace('/', '.'), NettyCopy.TOO_OLD));
            }
            return null;
        }
        Calls calls = new Calls(model.thisClass().asSymbol(), netty);
        return files.transformClass(model, new ClassTransform() {
            @Override
            public void accept(ClassBuilder builder, ClassElement element) {
                CodeTransform patch = element instanceof MethodModel method ? patchFor(name, method, calls) : null;
                if (patch == null) {
                    builder.with(element);
                } else {
                    builder.transformMethod((MethodModel) element, MethodTransform.transformingCode(patch));
                }
            }

            @Override
            public void atEnd(ClassBuilder builder) {
                calls.addBootstrapMethod(builder);
            }
        });
    }

    /** Returns what stands for {@code io/netty/} in this class, or null if it uses no Netty. */
    private static @Nullable String findNetty(ClassModel model, String name) {
        if (name.endsWith("EventLoop") || name.endsWith("/DefaultFileRegion")) {
            return name.substring(0, name.lastIndexOf("/channel/") + 1);
        }
        for (PoolEntry entry : model.constantPool()) {
            if (entry instanceof ClassEntry type && type.asInternalName().endsWith("/" + CHANNEL)) {
                return type.asInternalName().substring(0, type.asInternalName().length() - CHANNEL.length());
            }
        }
        return null;
    }

    private static @Nullable CodeTransform patchFor(String className, MethodModel method, Calls calls) {
        String name = method.methodName().stringValue();
        return switch (className.substring(className.lastIndexOf('/') + 1)) {
            case "SingleThreadIoEventLoop" ->
                switch (name) {
                    case "<init>" ->
                        after(
                                invoking("newHandler"),
                                code -> calls.filter(
                                        code.aload(0),
                                        "wrapHandler",
                                        calls.type("IoHandler"),
                                        calls.type("IoEventLoop")));
                    // Netty's subclasses cast what the first returns, and programs choose their channels by the second.
                    case "ioHandler", "isIoType" ->
                        after(
                                element -> element instanceof FieldInstruction field
                                        && field.name().equalsString("ioHandler"),
                                code -> calls.filter(code, "unwrapHandler", calls.type("IoHandler")));
                    default -> null;
                };
            case "NioEventLoop", "EpollEventLoop" ->
                switch (name) {
                    case "registeredChannels" ->
                        beforeReturn(code ->
                                calls.filter(code.aload(0), "countChannels", CD_int, calls.type("IoEventLoop")));
                    case "registeredChannelsIterator" ->
                        beforeReturn(code -> calls.filter(
                                code.aload(0),
                                "listChannels",
                                ClassDesc.of("java.util.Iterator"),
                                calls.type("IoEventLoop")));
                    default -> null;
                };
            case "AbstractBootstrap" ->
                name.equals("initAndRegister") ? replaceChannel(calls, code -> code.aload(0)) : null;
            case "TransportConnector" ->
                name.equals("doInitAndRegister") ? replaceChannel(calls, code -> loadLoop(code, method, calls)) : null;
            case "DefaultFileRegion" -> name.equals("transferTo") ? transferFile(calls) : null;
            default -> null;
        };
    }

    private static CodeTransform replaceChannel(Calls calls, Consumer<CodeBuilder> loadContext) {
        return after(invoking("newChannel"), code -> {
            loadContext.accept(code);
            calls.filter(code, "replaceChannel", calls.type("Channel"), CD_Object);
        });
    }

    /** Loads the parameter that gives the channel's event loop, or null if the method has none. */
    private static void loadLoop(CodeBuilder code, MethodModel method, Calls calls) {
        int index = method.methodTypeSymbol().parameterList().indexOf(calls.type("EventLoop"));
        if (index < 0) {
            code.aconst_null();
        } else {
            code.aload(code.parameterSlot(index));
        }
    }

    private static CodeTransform transferFile(Calls calls) {
        Predicate<CodeElement> isTransfer = invoking("transferTo");
        return (code, element) -> {
            if (isTransfer.test(element)) {
                InvokeInstruction call = (InvokeInstruction) element;
                calls.invoke(
                        code,
                        Linker.TRANSFER,
                        call.typeSymbol().insertParameterTypes(0, call.owner().asSymbol()));
            } else {
                code.with(element);
            }
        };
    }

    private static Predicate<CodeElement> invoking(String name) {
        return element ->
                element instanceof InvokeInstruction call && call.name().equalsString(name);
    }

    private static CodeTransform after(Predicate<CodeElement> place, Consumer<CodeBuilder> addition) {
        return (code, element) -> {
            code.with(element);
            if (place.test(element)) {
                addition.accept(code);
            }
        };
    }

    private static CodeTransform beforeReturn(Consumer<CodeBuilder> addition) {
        return (code, element) -> {
            if (element instanceof ReturnInstruction) {
                addition.accept(code);
            }
            code.with(element);
        };
    }
}
