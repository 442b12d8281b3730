package dev.nettyrdma.it.compatibility;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.nettyrdma.testing.Jvm;
import java.io.BufferedReader;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.Base64;

/**
 * A peer on a release's jars, in a JVM of its own. Each call goes to a {@link LocalPeer} there as a line of standard input,
 * and comes back as a line of standard output, so directing it does not depend on the transport that is being tested.
 */
final class RemotePeer implements AutoCloseable {
    private static final String QUIT = "quit";

    private final Build release;
    private final Jvm jvm;
    private int calls;

    /** Starts the JVM, and does not wait for it. */
    RemotePeer(Build release) throws IOException {
        this.release = release;
        jvm = release.start(RemotePeer.class);
    }

    Build release() {
        return release;
    }

    Peer peer() {
        InvocationHandler handler = (proxy, method, arguments) ->
                method.getDeclaringClass() == Object.class ? method.invoke(this, arguments) : call(method, arguments);
        return (Peer) Proxy.newProxyInstance(Peer.class.getClassLoader(), new Class<?>[] {Peer.class}, handler);
    }

    private Object call(Method method, Object[] arguments) throws Exception {
        String label = "answer " + ++calls + ", to " + method.getName() + ": ";
        jvm.tell(encode(new Object[] {label, method.getName(), method.getParameterTypes(), arguments}));
        Object answer = decode(jvm.awaitLine(label));
        if (answer instanceof Throwable failure) {
            throw new AssertionError(method.getName() + " failed on " + release + ": " + failure, failure);
        }
        return answer;
    }

    /** Lets the JVM end by itself, because a killed one would leave its files in {@code /dev/shm}. */
    @Override
    public void close() throws IOException, InterruptedException {
        try (jvm) {
            jvm.tell(QUIT);
            jvm.awaitExit(0);
        }
    }

    /** Serves calls until it is told to quit or standard input ends, so this JVM cannot outlive the test's. */
    public static void main(String[] args) throws Exception {
        LocalPeer peer = new LocalPeer();
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in, UTF_8));
        try {
            for (String line = input.readLine(); line != null && !line.equals(QUIT); line = input.readLine()) {
                Object[] call = (Object[]) decode(line);
                Object answer;
                try {
                    answer = Peer.class
                            .getMethod((String) call[1], (Class<?>[]) call[2])
                            .invoke(peer, (Object[]) call[3]);
                } catch (InvocationTargetException e) {
                    answer = portable(e.getCause());
                }
                System.out.println(call[0] + encode(answer));
            }
        } finally {
            peer.shutDown();
        }
    }

    /** Copies a failure into a class that both JVMs have. The original's may be internal to the release. */
    private static Throwable portable(Throwable failure) {
        Throwable cause = failure.getCause();
        Throwable copy = new Throwable(failure.toString(), cause == null ? null : portable(cause));
        copy.setStackTrace(failure.getStackTrace());
        return copy;
    }

    private static String encode(Object value) throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (ObjectOutputStream out = new ObjectOutputStream(bytes)) {
            out.writeObject(value);
        }
        return Base64.getEncoder().encodeToString(bytes.toByteArray());
    }

    private static Object decode(String line) throws IOException, ClassNotFoundException {
        byte[] bytes = Base64.getDecoder().decode(line);
        try (ObjectInputStream in = new ObjectInputStream(new ByteArrayInputStream(bytes))) {
            return in.readObject();
        }
    }
}
