package dev.nettyrdma.agent;

import static java.lang.constant.ConstantDescs.CD_CallSite;
import static java.lang.constant.ConstantDescs.CD_Class;
import static java.lang.constant.ConstantDescs.CD_MethodHandles_Lookup;
import static java.lang.constant.ConstantDescs.CD_MethodType;
import static java.lang.constant.ConstantDescs.CD_Object;
import static java.lang.constant.ConstantDescs.CD_String;

import java.lang.classfile.ClassBuilder;
import java.lang.classfile.ClassFile;
import java.lang.classfile.CodeBuilder;
import java.lang.constant.ClassDesc;
import java.lang.constant.DirectMethodHandleDesc;
import java.lang.constant.DynamicCallSiteDesc;
import java.lang.constant.MethodHandleDesc;
import java.lang.constant.MethodTypeDesc;

/**
 * Writes the calls of hooks into one class. That class's loader may see none of the agent's classes, so the calls are
 * dynamic, and are linked by a method that is added to the class. It uses only the JDK's types, and finds the
 * {@link Linker} through the system class loader.
 */
final class Calls {
    private static final String BOOTSTRAP = "nettyRdma$link";
    private static final MethodTypeDesc BOOTSTRAP_TYPE =
            MethodTypeDesc.of(CD_CallSite, CD_MethodHandles_Lookup, CD_String, CD_MethodType, CD_Class);
    private static final ClassDesc CLASS_LOADER = ClassDesc.of("java.lang.ClassLoader");
    private static final ClassDesc FIELD = ClassDesc.of("java.lang.reflect.Field");
    private static final ClassDesc FUNCTION = ClassDesc.of("java.util.function.Function");

    private final ClassDesc owner;
    private final String netty;

    /**
     * Prepares the calls.
     *
     * @param netty what stands for {@code io/netty/} in that class
     */
    Calls(ClassDesc owner, String netty) {
        this.owner = owner;
        this.netty = netty;
    }

    /** Returns a type of Netty's package {@code channel}. */
    ClassDesc type(String simpleName) {
        return ClassDesc.ofInternalName(netty + "channel/" + simpleName);
    }

    /** Calls a hook that takes these values from the stack, and leaves a replacement for the first. */
    void filter(CodeBuilder code, String hook, ClassDesc... parameters) {
        invoke(code, hook, MethodTypeDesc.of(parameters[0], parameters));
    }

    /** Calls a hook. The call also names Netty's {@code Channel}, which tells the copies of Netty apart. */
    void invoke(CodeBuilder code, String hook, MethodTypeDesc type) {
        DirectMethodHandleDesc bootstrap =
                MethodHandleDesc.ofMethod(DirectMethodHandleDesc.Kind.STATIC, owner, BOOTSTRAP, BOOTSTRAP_TYPE);
        code.invokedynamic(DynamicCallSiteDesc.of(bootstrap, hook, type, type("Channel")));
    }

    /** Adds a method that returns {@code Linker.LINK.apply(new Object[] {name, type, channelClass})}. */
    void addBootstrapMethod(ClassBuilder builder) {
        builder.withMethodBody(
                BOOTSTRAP,
                BOOTSTRAP_TYPE,
                ClassFile.ACC_PRIVATE | ClassFile.ACC_STATIC | ClassFile.ACC_SYNTHETIC,
                code -> {
                    code.invokestatic(CLASS_LOADER, "getSystemClassLoader", MethodTypeDesc.of(CLASS_LOADER))
                            .ldc(Linker.class.getName())
                            .invokevirtual(CLASS_LOADER, "loadClass", MethodTypeDesc.of(CD_Class, CD_String))
                            .ldc("LINK")
                            .invokevirtual(CD_Class, "getField", MethodTypeDesc.of(FIELD, CD_String))
                            .aconst_null()
                            .invokevirtual(FIELD, "get", MethodTypeDesc.of(CD_Object, CD_Object))
                            .checkcast(FUNCTION)
                            .iconst_3()
                            .anewarray(CD_Object);
                    for (int index = 0; index < 3; index++) {
                        code.dup().loadConstant(index).aload(1 + index).aastore();
                    }
                    code.invokeinterface(FUNCTION, "apply", MethodTypeDesc.of(CD_Object, CD_Object))
                            .checkcast(CD_CallSite)
                            .areturn();
                });
    }
}
