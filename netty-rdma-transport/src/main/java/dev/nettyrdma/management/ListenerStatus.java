package dev.nettyrdma.management;

import java.io.Serializable;
import java.util.List;

/**
 * One bound server channel.
 *
 * @param address its address and port
 * @param providers those that it listens with
 * @param leftOut the providers that were listed but could not be bound, each with the reason, or an empty string
 */
public record ListenerStatus(String address, List<String> providers, String leftOut) implements Serializable {}
