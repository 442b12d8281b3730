package dev.nettyrdma.management;

import java.io.Serializable;

/**
 * What one provider has carried since the JVM started.
 *
 * @param provider its name
 * @param openConnections the connections that it carries now
 * @param totalConnections those and the ones that have closed
 * @param bytesSent the bytes that all of them have sent
 * @param bytesReceived the bytes that all of them have received
 */
public record ProviderStatus(
        String provider, long openConnections, long totalConnections, long bytesSent, long bytesReceived)
        implements Serializable {}
