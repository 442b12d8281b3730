package dev.nettyrdma.examples.bench;

import io.netty.buffer.Unpooled;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.Socket;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.HdrHistogram.Histogram;

/** Runs a ping-pong or a stream over Aeron's IPC, against an {@link AeronServer}. */
record AeronClient(int port) implements Worker.Client {
    private static final int MESSAGES_PER_CLOCK_READ = 64;

    @Override
    public String describe() {
        return "aeron";
    }

    @Override
    public Sample run(Workload workload, long millis, boolean warmUp) throws IOException, TimeoutException {
        try (Socket control = new Socket(InetAddress.getLoopbackAddress(), port)) {
            control.setTcpNoDelay(true);
            DataInputStream in = new DataInputStream(control.getInputStream());
            DataOutputStream out = new DataOutputStream(control.getOutputStream());
            out.writeInt(workload.size());
            out.writeBoolean(workload.isOneWay());
            out.writeLong(millis);
            Sample sample;
            try (AeronLink link = new AeronLink(in.readUTF(), null, millis)) {
                sample = measure(link, workload, millis, in);
            }
            out.writeBoolean(true);
            in.transferTo(OutputStream.nullOutputStream()); // The server closes once its driver has stopped.
            return sample;
        }
    }

    private static Sample measure(AeronLink link, Workload workload, long millis, DataInputStream control)
            throws IOException, TimeoutException {
        Histogram nanos = LoadDriver.newHistogram();
        link.send(workload.size());
        link.awaitBytes(workload.size());
        ResourceUsage before = ResourceUsage.now();
        long startNanos = System.nanoTime();
        long deadlineNanos = startNanos + TimeUnit.MILLISECONDS.toNanos(millis);
        long messages = workload.isOneWay()
                ? stream(link, workload.size(), deadlineNanos)
                : pingPong(link, workload.size(), deadlineNanos, nanos);
        link.send(AeronLink.END_BYTES);
        link.awaitBytes(Long.MAX_VALUE);
        long elapsedNanos = System.nanoTime() - startNanos;
        ResourceUsage client = ResourceUsage.now().since(before);
        byte[] server = new byte[ResourceUsage.SIZE];
        control.readFully(server);
        return Sample.of(nanos, messages, elapsedNanos, client, ResourceUsage.read(Unpooled.wrappedBuffer(server)));
    }

    private static long stream(AeronLink link, int size, long deadlineNanos) throws TimeoutException {
        long sent = 0;
        do {
            link.send(size);
        } while (++sent % MESSAGES_PER_CLOCK_READ != 0 || System.nanoTime() - deadlineNanos < 0);
        return sent;
    }

    private static long pingPong(AeronLink link, int size, long deadlineNanos, Histogram nanos)
            throws TimeoutException {
        long sent = 0;
        long nowNanos = System.nanoTime();
        do {
            long sentNanos = nowNanos;
            link.send(size);
            sent++;
            link.awaitBytes((sent + 1) * size);
            nowNanos = System.nanoTime();
            nanos.recordValue(nowNanos - sentNanos);
        } while (nowNanos - deadlineNanos < 0);
        return sent;
    }
}
