package dev.nettyrdma.agent.netty;

import static java.util.Objects.requireNonNull;

import io.netty.bootstrap.AbstractBootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandler;
import java.io.IOException;
import java.io.InputStream;
import java.lang.classfile.ClassFile;
import java.lang.classfile.CodeElement;
import java.lang.classfile.CodeModel;
import java.lang.classfile.MethodModel;
import java.lang.classfile.Opcode;
import java.lang.classfile.instruction.InvokeInstruction;
import java.lang.classfile.instruction.NewObjectInstruction;
import java.lang.classfile.instruction.TypeCheckInstruction;
import java.lang.reflect.Field;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.EventListener;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Looks for code that casts a bootstrap's channel to a class of NIO's or epoll's, as a
 * {@code ChannelInitializer<NioSocketChannel>} does. Such a bootstrap must keep its stock channel.
 *
 * <p>It reads the class that uses the bootstrap and those of the bootstrap's handlers. From there it follows the handlers
 * that they make, and the methods to which they pass a channel or a pipeline. A cast further away goes unseen.
 */
final class StockCasts {
    /** Bounds the time that one search can take. */
    private static final int MAX_CLASSES = 100;

    private static final String NETTY = Channel.class.getName().replace("channel.Channel", "");
    private static final String CHANNELS = Channel.class.getPackageName().replace('.', '/') + "/";
    private static final Pattern STOCK_TYPE = Pattern.compile(Pattern.quote(CHANNELS)
            + ".*/((Abstract)?(Nio|Epoll|Unix)(?!Datagram|Domain|ServerDomain)\\w*Channel(Config|\\$\\w+)?"
            + "|Default(Server)?SocketChannelConfig)");
    private static final Pattern CHANNEL_PARAMETER = Pattern.compile(
            "\\(.*L" + Pattern.quote(CHANNELS) + "[\\w/]*Channel(Pipeline|HandlerContext|Future)?;.*\\).*");
    private static final Pattern LIBRARY = Pattern.compile(
            "(javax?|jdk|sun|" + Pattern.quote(NETTY) + "(bootstrap|buffer|channel|handler|resolver|util))\\..*");

    /** The casts that can be reached from a class: the type's simple name, and the class that has the cast. */
    private static final ClassValue<Map<String, String>> CASTS = new ClassValue<>() {
        @Override
        protected Map<String, String> computeValue(Class<?> type) {
            return new StockCasts().search(type);
        }
    };

    private static final StackWalker STACK = StackWalker.getInstance(
            Set.of(StackWalker.Option.RETAIN_CLASS_REFERENCE, StackWalker.Option.DROP_METHOD_INFO));

    private final Map<String, String> casts = new TreeMap<>();
    private final Set<Class<?>> seen = new HashSet<>();
    private final ArrayDeque<Class<?>> unread = new ArrayDeque<>();

    private StockCasts() {}

    /** Describes a cast that one of our channels would fail, or returns null. It must be called from the bootstrap. */
    static @Nullable String find(List<@Nullable ChannelHandler> handlers, boolean isServer) {
        List<Class<?>> roots = new ArrayList<>();
        handlers.stream().filter(Objects::nonNull).forEach(handler -> roots.add(authorOf(handler)));
        STACK.walk(frames -> frames.map(StackWalker.StackFrame::getDeclaringClass)
                        .filter(type -> type.getClassLoader() != StockCasts.class.getClassLoader()
                                && !AbstractBootstrap.class.isAssignableFrom(type))
                        .findFirst())
                .ifPresent(roots::add);
        for (Class<?> root : roots) {
            for (Map.Entry<String, String> cast : CASTS.get(root).entrySet()) {
                if (isServer || !cast.getKey().contains("Server")) {
                    return cast.getValue() + " casts to " + cast.getKey()
                            + "; for RDMA, have it use SocketChannel or Channel";
                }
            }
        }
        return null;
    }

    /** Returns the class whose code a handler runs. That of Netty's channel pool only calls the application's. */
    private static Class<?> authorOf(ChannelHandler handler) {
        for (Field field : handler.getClass().getDeclaredFields()) {
            if (handler.getClass().getName().startsWith(NETTY + "channel.pool.")
                    && field.getType().getSimpleName().equals("ChannelPoolHandler")) {
                return requireNonNull(PrivateFields.read(handler, handler.getClass(), field.getName()))
                        .getClass();
            }
        }
        return handler.getClass();
    }

    private Map<String, String> search(Class<?> root) {
        add(root);
        while (!unread.isEmpty()) {
            Class<?> type = unread.remove();
            try (InputStream in = type.getResourceAsStream("/" + type.getName().replace('.', '/') + ".class")) {
                if (in != null) {
                    for (MethodModel method :
                            ClassFile.of().parse(in.readAllBytes()).methods()) {
                        method.code().ifPresent(code -> read(type, code));
                    }
                }
            } catch (IOException e) {
                // Like a generated class, it cannot be looked into.
            }
        }
        return Map.copyOf(casts);
    }

    private void add(@Nullable Class<?> type) {
        if (type != null
                && seen.size() < MAX_CLASSES
                && !LIBRARY.matcher(type.getName()).matches()
                && seen.add(type)) {
            unread.add(type);
            add(type.getSuperclass());
        }
    }

    /** A cast is harmless if its method has tested for the same type before. */
    private void read(Class<?> owner, CodeModel code) {
        Set<String> tested = new HashSet<>();
        for (CodeElement element : code) {
            if (element instanceof TypeCheckInstruction check) {
                String type = check.type().asInternalName();
                if (check.opcode() == Opcode.INSTANCEOF) {
                    tested.add(type.replace("Config", ""));
                } else if (type.startsWith(CHANNELS)
                        && !tested.contains(type.replace("Config", ""))
                        && STOCK_TYPE.matcher(type).matches()) {
                    casts.putIfAbsent(type.substring(type.lastIndexOf('/') + 1), owner.getName());
                }
            } else if (element instanceof NewObjectInstruction made) {
                Class<?> type = load(made.className().asInternalName(), owner);
                if (type != null
                        && (ChannelHandler.class.isAssignableFrom(type)
                                || EventListener.class.isAssignableFrom(type))) {
                    add(type);
                }
            } else if (element instanceof InvokeInstruction call
                    && call.type().stringValue().contains(CHANNELS)
                    && CHANNEL_PARAMETER.matcher(call.type().stringValue()).matches()) {
                add(load(call.owner().asInternalName(), owner));
            }
        }
    }

    private static @Nullable Class<?> load(String internalName, Class<?> user) {
        String name = internalName.replace('/', '.');
        try {
            return LIBRARY.matcher(name).matches() ? null : Class.forName(name, false, user.getClassLoader());
        } catch (ClassNotFoundException | LinkageError e) {
            return null; // It is an optional dependency's.
        }
    }
}
