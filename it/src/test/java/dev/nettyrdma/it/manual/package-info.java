/**
 * Follows the README and the pages under {@code docs} as a new user would, with the text of the pages themselves. The
 * tests tagged {@code installed} need the jars in the local Maven repository, so {@code it/installed-jars} runs them.
 */
package dev.nettyrdma.it.manual;
