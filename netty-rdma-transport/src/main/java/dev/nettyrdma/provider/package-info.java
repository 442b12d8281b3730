/**
 * Says which providers and devices there are, what each can do, and why one is unusable. All that differs between
 * providers is a trait or a hook here. To add one, start at {@link dev.nettyrdma.provider.Provider}.
 */
@NullMarked
package dev.nettyrdma.provider;

import org.jspecify.annotations.NullMarked;
