package example;

import java.io.File;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.util.Arrays;
import java.util.Collections;
import java.util.Random;
import org.apache.bookkeeper.client.BookKeeper;
import org.apache.bookkeeper.client.LedgerEntry;
import org.apache.bookkeeper.client.LedgerHandle;
import org.apache.bookkeeper.conf.ClientConfiguration;
import org.apache.bookkeeper.conf.ServerConfiguration;
import org.apache.bookkeeper.util.LocalBookKeeper;
import org.apache.zookeeper.server.ServerCnxnFactory;
import org.apache.zookeeper.server.ZooKeeperServer;

/**
 * Runs ZooKeeper and two bookies on loopback, or writes a ledger to both and reads it back. Its arguments are
 * {@code server}, which runs until its input ends or has a line, or {@code client}; and then ZooKeeper's port.
 */
public final class Ledgers {
    private static final String HOST = "127.0.0.1";
    private static final int BOOKIES = 2;
    private static final int ENTRIES = 200;
    private static final int ENTRY_LENGTH = 10_000;

    private Ledgers() {}

    public static void main(String[] arguments) throws Exception {
        int port = Integer.parseInt(arguments[1]);
        String metadata = "zk+hierarchical://" + HOST + ":" + port + "/ledgers";
        if (arguments[0].equals("server")) {
            serve(metadata, port);
        } else {
            writeAndRead(metadata);
        }
        System.exit(0);
    }

    private static void serve(String metadata, int port) throws Exception {
        ServerConfiguration settings = new ServerConfiguration()
                .setAllowLoopback(true)
                .setAdvertisedAddress(HOST)
                .setListeningInterface("lo")
                .setAllowEphemeralPorts(true)
                .setBookiePort(0)
                .setJournalSyncData(false)
                .setDiskUsageThreshold(0.999f)
                .setDiskUsageWarnThreshold(0.998f);
        settings.setMetadataServiceUri(metadata);
        File data = Files.createTempDirectory("zookeeper").toFile();
        ServerCnxnFactory.createFactory(new InetSocketAddress(InetAddress.ofLiteral(HOST), port), 0)
                .startup(new ZooKeeperServer(data, data, 2000));
        try (LocalBookKeeper bookies = LocalBookKeeper.getLocalBookies(HOST, port, BOOKIES, false, settings)) {
            bookies.start();
            System.out.println("started");
            System.in.read();
        }
    }

    private static void writeAndRead(String metadata) throws Exception {
        try (BookKeeper client = new BookKeeper(new ClientConfiguration().setMetadataServiceUri(metadata));
                LedgerHandle ledger = client.createLedger(BOOKIES, BOOKIES, BookKeeper.DigestType.CRC32, new byte[0])) {
            for (int id = 0; id < ENTRIES; id++) {
                ledger.addEntry(content(id));
            }
            int right = 0;
            for (LedgerEntry entry : Collections.list(ledger.readEntries(0, ENTRIES - 1))) {
                right += Arrays.equals(entry.getEntry(), content(entry.getEntryId())) ? 1 : 0;
            }
            System.out.println("right entries " + right);
        }
    }

    private static byte[] content(long id) {
        byte[] bytes = new byte[ENTRY_LENGTH];
        new Random(id).nextBytes(bytes);
        return bytes;
    }
}
