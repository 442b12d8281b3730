/**
 * Decides where a stream should be: which paths there are, which to try, and who may join. It opens nothing. The package
 * {@code connect} does the dialling, and {@link dev.nettyrdma.stream.Moves} the moving.
 *
 * <ul>
 *   <li>A <em>path</em> is a pair of addresses on the fabric, one at each end, or else {@code tcp} to the address that the
 *       application dialled.
 *   <li>An <em>offer</em> is the server's list of its addresses on the fabric.
 *   <li>A <em>join</em> is a connect that adds a link to an existing stream. It shows a <em>ticket</em>.
 *   <li>A <em>rescue</em> is the search for any path that works, after a link has broken or fallen silent.
 * </ul>
 */
@NullMarked
package dev.nettyrdma.path;

import org.jspecify.annotations.NullMarked;
