package dev.nettyrdma.it.compatibility;

import dev.nettyrdma.RdmaRegion;
import dev.nettyrdma.testing.Pattern;
import java.io.Serializable;

/**
 * One end of a conversation, as a test directs it. The test gives the same orders to today's build and to a release in
 * another JVM, so either can take either role. A peer has one connection, one region and one datagram channel at a time.
 *
 * <p>All payload is the {@link Pattern}, and whoever receives it checks every byte. Each call returns once its work is
 * done, and throws if that fails.
 */
interface Peer {
    /** What a peer has counted since its {@link #reset}. */
    record Counts(long sentCopied, long sentInPlace, long receivedInPlace, long cleanCloses) implements Serializable {}

    /** What a region's descriptor says. */
    record Grant(long length, boolean readable, boolean writable) implements Serializable {}

    /** What the owner of a region learns of a write that carried a notice. */
    record Notice(long offset, int length, long value) implements Serializable {}

    /** A datagram that has arrived. */
    record Datagram(int length, String senderHost, int senderPort) implements Serializable {}

    /** Returns the jar from which the peer has loaded the transport. */
    String origin();

    /** Drops whatever the last test left, and starts a new event loop. */
    void reset() throws Exception;

    Counts counts();

    /** Listens for one connection, and returns the port. */
    int listen() throws Exception;

    void connect(int port) throws Exception;

    /** Waits for the connection, and returns the provider that carries it. */
    String awaitConnection() throws Exception;

    /** Sets the liveness timeout of the next connection. */
    void livenessTimeout(int millis);

    /** Writes and flushes a buffer of each of these sizes. */
    void send(int... sizes) throws Exception;

    /** Waits until the stream has brought this many bytes in all. */
    void awaitBytes(long count) throws Exception;

    /** Waits until a frame has arrived, with or without payload. */
    void awaitFrame() throws Exception;

    void shutdownOutput() throws Exception;

    /** Waits for the other end to shut its output down, and returns the bytes that came before. */
    long awaitEndOfInput() throws Exception;

    /** Closes the connection, and waits until the other end has acknowledged everything. */
    void disconnect() throws Exception;

    /** Exposes a region that holds the pattern up to an offset and zeros from there on, and returns its descriptor. */
    byte[] expose(int length, int patterned, RdmaRegion.Access access) throws Exception;

    /** Decodes the descriptor of the other end's region, which the reads and writes then use. */
    Grant decode(byte[] descriptor);

    /** Reads a range of the other end's region, and tells whether it held the pattern. */
    boolean readsPattern(int offset, int length) throws Exception;

    void write(int offset, int length) throws Exception;

    void writeWithNotice(int offset, int length, long notice) throws Exception;

    Notice awaitNotice() throws Exception;

    /** Tells whether a range of this peer's own region holds the pattern. */
    boolean holdsPattern(int offset, int length);

    void revoke() throws Exception;

    /** Binds the datagram channel, and returns its port. */
    int bindDatagrams() throws Exception;

    String datagramProvider();

    int maxDatagramLength();

    void sendDatagram(int port, int length) throws Exception;

    Datagram awaitDatagram() throws Exception;
}
