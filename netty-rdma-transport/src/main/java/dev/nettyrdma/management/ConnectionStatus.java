package dev.nettyrdma.management;

import java.io.Serializable;
import java.util.List;

/**
 * One connection, at one moment.
 *
 * @param localAddress this end's address and port
 * @param remoteAddress the peer's address and port
 * @param provider what carries it, such as {@code verbs}
 * @param device the RDMA device, or an empty string if the provider uses none
 * @param bytesSent the bytes that the channel has passed to the provider
 * @param bytesReceived the bytes that have arrived
 * @param whyNotFirstChoice the providers that were listed ahead of this one, each with the reason why it is not used, or
 *     an empty string if there are none
 * @param path the two IP addresses between which the bytes travel now, or an empty string on {@code socket}
 * @param moves the last eight moves to another path, oldest first, each with its time and its reason
 */
public record ConnectionStatus(
        String localAddress,
        String remoteAddress,
        String provider,
        String device,
        long bytesSent,
        long bytesReceived,
        String whyNotFirstChoice,
        String path,
        List<String> moves)
        implements Serializable {}
