/**
 * Stores and validates the channels' options. A socket keeps options such as {@code SO_RCVBUF} in the kernel. Our
 * channels have no socket of their own, so each channel's config keeps them in an
 * {@link dev.nettyrdma.option.OptionTable}. The package also parses the durations in system properties.
 */
@NullMarked
package dev.nettyrdma.option;

import org.jspecify.annotations.NullMarked;
