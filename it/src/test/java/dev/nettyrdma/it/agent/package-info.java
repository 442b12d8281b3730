/** Tests of the agent. Each starts programs that know only Netty, with no netty-rdma on their class path. */
package dev.nettyrdma.it.agent;
