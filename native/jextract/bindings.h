/* The headers that the bindings come from. The .symbols files choose what is kept. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <unistd.h>

#include <rdma/fabric.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_eq.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>

/* The C++ ABI's atexit, which passes an argument. libc exports it, but no C header declares it. */
int __cxa_atexit(void *function, void *argument, void *library);

/* The oldest libfabric that we run on. jextract cannot evaluate function-like macros by itself. */
#define NETTY_RDMA_API_VERSION FI_VERSION(1, 11)

/* A signal action is only saved and put back, so its size is all that is needed. */
#define NETTY_RDMA_SIGACTION_SIZE sizeof(struct sigaction)

/* The bindings are made on x86-64. This is their only value that differs on aarch64, which LayoutTest checks. */
#define NETTY_RDMA_O_NOFOLLOW_AARCH64 0100000
