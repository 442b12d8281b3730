package dev.nettyrdma.status;

import dev.nettyrdma.management.RdmaStatusMXBean;
import java.lang.management.ManagementFactory;
import javax.management.JMException;
import javax.management.MBeanServer;
import javax.management.ObjectName;

/** The {@link Census}'s place in the platform's MBean server. Only this class needs the module {@code java.management}. */
final class StatusBean {
    private static final System.Logger LOGGER = System.getLogger(StatusBean.class.getName());

    /** Making the server takes a tenth of a second, so it is done here and under no lock. */
    private final MBeanServer server = ManagementFactory.getPlatformMBeanServer();

    void register(RdmaStatusMXBean status) {
        try {
            server.registerMBean(status, new ObjectName(RdmaStatusMXBean.NAME));
        } catch (JMException e) {
            LOGGER.log(System.Logger.Level.DEBUG, "Cannot register " + RdmaStatusMXBean.NAME, e);
        }
    }

    void unregister() {
        try {
            server.unregisterMBean(new ObjectName(RdmaStatusMXBean.NAME));
        } catch (JMException e) {
            // A console has unregistered it.
        }
    }
}
