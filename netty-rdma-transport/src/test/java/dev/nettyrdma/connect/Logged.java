package dev.nettyrdma.connect;

import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.logging.Handler;
import java.util.logging.Level;
import java.util.logging.LogRecord;
import java.util.logging.Logger;

/** Collects the warnings and errors that the transport logs, until it is closed. */
final class Logged extends Handler implements AutoCloseable {
    final List<String> warnings = new CopyOnWriteArrayList<>();

    private final Logger logger = Logger.getLogger("dev.nettyrdma");

    Logged() {
        logger.addHandler(this);
    }

    @Override
    public void publish(LogRecord record) {
        if (record.getLevel().intValue() >= Level.WARNING.intValue()) {
            warnings.add(record.getMessage());
        }
    }

    @Override
    public void flush() {}

    @Override
    public void close() {
        logger.removeHandler(this);
    }
}
