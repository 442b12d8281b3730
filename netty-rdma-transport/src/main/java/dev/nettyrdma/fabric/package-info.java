/** Thin wrappers over the generated bindings: library loading, object lifetimes, error codes as exceptions. */
@NullMarked
package dev.nettyrdma.fabric;

import org.jspecify.annotations.NullMarked;
