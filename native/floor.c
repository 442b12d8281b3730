/*
 * The benchmark's floor: ping-pong and streaming straight on libfabric, to show the least that a provider costs.
 * It polls continuously, and has none of the transport's framing, flow control or sleeping.
 *
 *   floor listen|connect PROVIDER HOST PORT
 *
 * The benchmark drives it through standard input and output, as dev.nettyrdma.examples.bench.Worker describes.
 * Each run of a workload opens one connection. shm, efa and rxm have no connections, so there it opens a pair of
 * reliable-datagram endpoints, which exchange their addresses over a TCP socket.
 */
#include <netdb.h>
#include <netinet/in.h>
#include <poll.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include <rdma/fabric.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>

enum { DEPTH = 16, PATIENT_POLLS = 128, MAX_SIZE = 1 << 20, MAX_SAMPLES = 1 << 22 };

/*
 * The workload that a client asks for when it connects. The client ends the workload with an empty message, which
 * the server answers with the CPU time that it has used.
 */
struct request {
    int size;
    int streaming;
};

struct connection {
    struct fid_domain *domain;
    struct fid_cq *cq;
    struct fid_mr *mr;
    struct fid_ep *ep;
    struct fid_av *av;
    fi_addr_t peer;
    int socket;
    int inject_size;
    int size;
    int sending;
};

struct event {
    struct fi_eq_cm_entry entry;
    char data[256];
};

static bool connectionless;
static struct addrinfo *rendezvous;
static struct fid_fabric *fabric;
static struct fid_eq *eq;
static char memory[2 * MAX_SIZE] __attribute__((aligned(4096)));
static char *const outgoing = memory, *const incoming = memory + MAX_SIZE;
static double samples[MAX_SAMPLES];

#define CHECK(call) check(#call, call)
#define CHECK_SYSTEM(condition) check(#condition, (condition) ? 0 : errno ? -errno : -FI_ECONNRESET)

static long check(const char *call, long result) {
    if (result < 0) {
        fprintf(stderr, "floor: %s: %s\n", call, fi_strerror(-result));
        exit(1);
    }
    return result;
}

static double micros(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1e6 + now.tv_nsec / 1e3;
}

/*
 * Waits up to millis for the socket to become readable, and returns whether it has. It exits the process if standard
 * input has closed, so that the process does not outlive a benchmark that was killed.
 */
static bool check_input(int socket, int millis) {
    struct pollfd watched[] = {{.fd = 0}, {.fd = socket, .events = POLLIN}};
    if (poll(watched, 2, millis) > 0 && watched[0].revents) {
        exit(0);
    }
    return watched[1].revents;
}

static void await_event(uint32_t wanted, struct event *event) {
    for (uint32_t type = 0; type != wanted;) {
        check_input(-1, 0);
        long result = fi_eq_sread(eq, &type, event, sizeof *event, 500, 0);
        if (result == -FI_EAGAIN || result == -FI_EINTR) {
            type = 0;
        } else {
            check("connecting", result);
        }
    }
}

static void post_receive(struct connection *c) {
    CHECK(fi_recv(c->ep, incoming, c->size, fi_mr_desc(c->mr), FI_ADDR_UNSPEC, NULL));
}

static struct connection open_connection(struct fi_info *info, int size) {
    struct connection c = {.size = size, .socket = -1, .inject_size = -1};
    struct fi_cq_attr cq_attr = {.size = 4 * DEPTH, .format = FI_CQ_FORMAT_MSG, .wait_obj = FI_WAIT_NONE};
    CHECK(fi_domain(fabric, info, &c.domain, NULL));
    CHECK(fi_cq_open(c.domain, &cq_attr, &c.cq, NULL));
    CHECK(fi_mr_reg(c.domain, memory, sizeof memory, FI_SEND | FI_RECV, 0, 1, 0, &c.mr, NULL));
    CHECK(fi_endpoint(c.domain, info, &c.ep, NULL));
    if (connectionless) {
        CHECK(fi_av_open(c.domain, &(struct fi_av_attr){.count = 2}, &c.av, NULL));
        c.inject_size = info->tx_attr->inject_size;
    }
    CHECK(fi_ep_bind(c.ep, connectionless ? &c.av->fid : &eq->fid, 0));
    CHECK(fi_ep_bind(c.ep, &c.cq->fid, FI_TRANSMIT | FI_RECV));
    CHECK(fi_enable(c.ep));
    for (int i = 0; i < DEPTH; i++) {
        post_receive(&c);
    }
    return c;
}

/* Exchanges endpoint addresses with the peer over the socket, which stays open to show when the peer has gone. */
static void swap_names(struct connection *c, int socket) {
    char name[256] = {0};
    CHECK(fi_getname(&c->ep->fid, name, &(size_t){sizeof name}));
    CHECK_SYSTEM(write(socket, name, sizeof name) == sizeof name);
    CHECK_SYSTEM(recv(socket, name, sizeof name, MSG_WAITALL) == sizeof name);
    CHECK(fi_av_insert(c->av, name, 1, &c->peer, 0, NULL));
    /* Wait until both ends have inserted the other's address: shm must know a peer before its first message. */
    CHECK_SYSTEM(write(socket, name, 1) == 1 && read(socket, name, 1) == 1);
    c->socket = socket;
}

static void close_connection(struct connection *c) {
    fi_close(&c->ep->fid);
    if (connectionless) {
        fi_close(&c->av->fid);
        close(c->socket);
    }
    fi_close(&c->mr->fid);
    fi_close(&c->cq->fid);
    fi_close(&c->domain->fid);
}

/* Returns the length of a received message, -1 for anything else, or -2 once the peer has gone. */
static long poll_once(struct connection *c) {
    struct fi_cq_msg_entry entry;
    long count = fi_cq_read(c->cq, &entry, 1);
    if (count <= 0) {
        return count == -FI_EAVAIL ? -2 : -1;
    }
    if (entry.flags & FI_RECV) {
        return entry.len;
    }
    c->sending--;
    return -1;
}

/* Tells a polling loop whether to give up, because the peer has closed its socket. Call it after each empty poll. */
static bool is_abandoned(struct connection *c, int polls) {
    /* Yield now and then. If both ends share a core, each would otherwise spin for a whole time slice. */
    if (polls % PATIENT_POLLS == 0) {
        sched_yield();
    }
    return polls % (1 << 16) == 0 && check_input(c->socket, 0);
}

static long receive(struct connection *c) {
    long length = poll_once(c);
    for (int polls = 1; length == -1 && !is_abandoned(c, polls); polls++) {
        length = poll_once(c);
    }
    return length;
}

static void send_message(struct connection *c, int size) {
    bool inject = size <= c->inject_size;
    for (int tries = 1;; tries++) {
        long result = c->sending == DEPTH ? -FI_EAGAIN
                      : inject            ? fi_inject(c->ep, outgoing, size, c->peer)
                                          : fi_send(c->ep, outgoing, size, fi_mr_desc(c->mr), c->peer, NULL);
        if (result != -FI_EAGAIN) {
            check("sending", result);
            break;
        }
        check("sending", poll_once(c) == -2 || is_abandoned(c, tries) ? -FI_ECONNRESET : 0);
    }
    c->sending += !inject;
}

/* Runs the server's side of one workload: it echoes or discards messages until the empty one. */
static void answer(struct connection *c, struct request request) {
    double cpu = micros(CLOCK_PROCESS_CPUTIME_ID);
    while (receive(c) > 0) {
        if (!request.streaming) {
            send_message(c, request.size);
        }
        post_receive(c);
    }
    cpu = micros(CLOCK_PROCESS_CPUTIME_ID) - cpu;
    memcpy(outgoing, &cpu, sizeof cpu);
    send_message(c, sizeof cpu);
}

static int size_of(struct request request) {
    return check("the client's size", request.size < (int) sizeof(double) || request.size > MAX_SIZE ? -FI_EINVAL : request.size);
}

static void serve_connectionless(struct fi_info *info) {
    struct sockaddr_in6 address;
    int listener = socket(rendezvous->ai_family, SOCK_STREAM, 0);
    CHECK_SYSTEM(bind(listener, rendezvous->ai_addr, rendezvous->ai_addrlen) == 0 && listen(listener, 1) == 0);
    CHECK_SYSTEM(getsockname(listener, (struct sockaddr *) &address, &(socklen_t){sizeof address}) == 0);
    printf("= %d\n", ntohs(address.sin6_port));
    while (check_input(listener, -1)) {
        struct request request;
        int client = accept(listener, NULL, NULL);
        CHECK_SYSTEM(recv(client, &request, sizeof request, MSG_WAITALL) == sizeof request);
        struct connection c = open_connection(info, size_of(request));
        swap_names(&c, client);
        answer(&c, request);
        receive(&c); /* Keep the endpoint open until the client has gone. */
        close_connection(&c);
    }
}

static void serve_connected(struct fi_info *info) {
    struct fid_pep *pep;
    struct sockaddr_in6 address; /* This serves IPv4 too, whose port is at the same offset. */
    size_t length = sizeof address;
    CHECK(fi_passive_ep(fabric, info, &pep, NULL));
    CHECK(fi_pep_bind(pep, &eq->fid, 0));
    CHECK(fi_listen(pep));
    CHECK(fi_getname(&pep->fid, &address, &length));
    printf("= %d\n", ntohs(address.sin6_port));
    for (;;) {
        struct event event;
        struct request request;
        await_event(FI_CONNREQ, &event);
        memcpy(&request, event.data, sizeof request);
        struct fi_info *client = event.entry.info;
        struct connection c = open_connection(client, size_of(request));
        CHECK(fi_accept(c.ep, NULL, 0));
        await_event(FI_CONNECTED, &event);
        answer(&c, request);
        /* Wait for the client to close. Providers differ in which queue reports that, so both are polled. */
        for (uint32_t type; poll_once(&c) != -2 && fi_eq_read(eq, &type, &event, sizeof event, 0) == -FI_EAGAIN;) {
        }
        close_connection(&c);
        fi_freeinfo(client);
    }
}

static int compare(const void *a, const void *b) {
    return (*(const double *) a > *(const double *) b) - (*(const double *) a < *(const double *) b);
}

static struct connection connect_for(struct fi_info *info, struct request request) {
    struct connection c = open_connection(info, request.size);
    if (connectionless) {
        int server = socket(rendezvous->ai_family, SOCK_STREAM, 0);
        CHECK_SYSTEM(connect(server, rendezvous->ai_addr, rendezvous->ai_addrlen) == 0);
        CHECK_SYSTEM(write(server, &request, sizeof request) == sizeof request);
        swap_names(&c, server);
    } else {
        CHECK(fi_connect(c.ep, info->dest_addr, &request, sizeof request));
        await_event(FI_CONNECTED, &(struct event){0});
    }
    return c;
}

/* Runs the client's side of one workload, and prints its figures as the JSON of a Sample. */
static void run(struct fi_info *info, struct request request, int millis) {
    struct connection c = connect_for(info, request);
    double cpu = micros(CLOCK_PROCESS_CPUTIME_ID), start = micros(CLOCK_MONOTONIC), last = start, server_cpu;
    long count = 0;
    for (; last - start < millis * 1e3 && count < MAX_SAMPLES; count++) {
        send_message(&c, request.size);
        if (!request.streaming) {
            check("receiving", receive(&c) < 0 ? -FI_ECONNRESET : 0);
            post_receive(&c);
        }
        double now = micros(CLOCK_MONOTONIC);
        samples[count] = request.streaming ? 0 : now - last;
        last = now;
    }
    send_message(&c, 0);
    check("receiving", receive(&c) < 0 ? -FI_ECONNRESET : 0);
    double seconds = (micros(CLOCK_MONOTONIC) - start) / 1e6;
    memcpy(&server_cpu, incoming, sizeof server_cpu);
    cpu = micros(CLOCK_PROCESS_CPUTIME_ID) - cpu;
    if (!connectionless) {
        fi_shutdown(c.ep, 0);
    }
    close_connection(&c);
    qsort(samples, count, sizeof *samples, compare);
    printf("= {\"medianMicros\":%f,\"p99Micros\":%f,\"messagesPerSecond\":%f,\"cpuMicrosPerMessage\":%f,"
           "\"clientCpuMicrosPerMessage\":%f,\"serverCpuMicrosPerMessage\":%f}\n",
           samples[count / 2], samples[count * 99 / 100], count / seconds, (cpu + server_cpu) / count, cpu / count,
           server_cpu / count);
}

int main(int argc, char **argv) {
    check("usage: floor listen|connect PROVIDER HOST PORT", argc == 5 ? 0 : -FI_EINVAL);
    bool listening = strcmp(argv[1], "listen") == 0;
    connectionless = strcmp(argv[2], "verbs") != 0 && strcmp(argv[2], "tcp") != 0;
    setlinebuf(stdout);
    /* Configure rxm as the transport does. Without a shared receive queue it can crash when a connection closes. */
    setenv("FI_OFI_RXM_USE_SRX", "1", 1);
    setenv("FI_OFI_RXM_MSG_RX_SIZE", "512", 0);
    setenv("FI_UNIVERSE_SIZE", "120", 0);
    struct fi_info *info, *hints = fi_allocinfo();
    hints->caps = FI_MSG;
    hints->ep_attr->type = connectionless ? FI_EP_RDM : FI_EP_MSG;
    hints->fabric_attr->prov_name = strdup(strcmp(argv[2], "rxm") == 0 ? "verbs;ofi_rxm" : argv[2]);
    hints->domain_attr->threading = FI_THREAD_DOMAIN;
    hints->domain_attr->mr_mode = FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY;
    if (connectionless) {
        check("the host", getaddrinfo(argv[3], argv[4], NULL, &rendezvous) == 0 ? 0 : -FI_EINVAL);
        CHECK(fi_getinfo(FI_VERSION(1, 11), NULL, NULL, 0, hints, &info));
    } else {
        hints->tx_attr->size = hints->rx_attr->size = DEPTH;
        CHECK(fi_getinfo(FI_VERSION(1, 11), argv[3], argv[4], listening ? FI_SOURCE : 0, hints, &info));
    }
    CHECK(fi_fabric(info->fabric_attr, &fabric, NULL));
    CHECK(fi_eq_open(fabric, &(struct fi_eq_attr){.wait_obj = FI_WAIT_UNSPEC}, &eq, NULL));
    if (listening) {
        (connectionless ? serve_connectionless : serve_connected)(info);
        return 0;
    }
    printf("= C, provider %s\n", argv[2]);
    char workload[64];
    for (int size, millis; scanf("%*s %63s %d %d", workload, &size, &millis) == 3;) {
        run(info, (struct request){size, strncmp(workload, "stream", 6) == 0}, millis);
    }
}
