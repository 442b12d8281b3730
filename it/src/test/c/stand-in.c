/*
 * Stands in for libfabric's data calls, at next to no cost, so that OwnShareBenchmark times only the transport. A send
 * is copied into the peer's oldest receive, and both complete at once. It serves two endpoints on one completion queue
 * and one thread. Connecting is still done by the tcp provider, whose function tables this patches.
 */
#include <rdma/fabric.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <string.h>
#include <time.h>

enum { RING = 128 };

struct end {
    struct fid_ep *endpoint;
    struct {
        void *buffer;
        void *context;
    } receives[RING];
    unsigned posted, filled;
};

static struct end ends[2];
static struct fi_cq_msg_entry completions[RING];
static unsigned added, reported;

static long reported_nanos;

/* The time from each read of the queue to the next send, summed up. It is taken only while `timing` is set. */
long share_nanos;
long timing;

static long now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000L + time.tv_nsec;
}

static ssize_t post_receive(struct fid_ep *endpoint, void *buffer, size_t, void *, fi_addr_t, void *context) {
    struct end *end = &ends[ends[0].endpoint != NULL && ends[0].endpoint != endpoint];
    end->endpoint = endpoint;
    end->receives[end->posted % RING].buffer = buffer;
    end->receives[end->posted++ % RING].context = context;
    return 0;
}

static ssize_t post_send(struct fid_ep *endpoint, const void *buffer, size_t length, void *, fi_addr_t, void *context) {
    if (timing) {
        share_nanos += now() - reported_nanos;
    }
    struct end *peer = &ends[ends[0].endpoint == endpoint];
    unsigned slot = peer->filled++ % RING;
    memcpy(peer->receives[slot].buffer, buffer, length);
    completions[added++ % RING] = (struct fi_cq_msg_entry){context, FI_SEND, 0};
    completions[added++ % RING] = (struct fi_cq_msg_entry){peer->receives[slot].context, FI_RECV, length};
    return 0;
}

static ssize_t read_queue(struct fid_cq *, void *buffer, size_t room) {
    struct fi_cq_msg_entry *entries = buffer;
    size_t count = 0;
    while (count < room && reported != added) {
        entries[count++] = completions[reported++ % RING];
    }
    if (count > 0 && timing) {
        reported_nanos = now();
    }
    return count > 0 ? (ssize_t)count : -FI_EAGAIN;
}

/* Patches the tables, which all objects of a kind share. Returns 0, or libfabric's error. */
int install(void) {
    struct fi_info *hints = fi_allocinfo(), *info;
    struct fid_fabric *fabric;
    struct fid_domain *domain;
    struct fid_ep *endpoint;
    struct fid_cq *queue;
    struct fi_cq_attr attributes = {.format = FI_CQ_FORMAT_MSG, .wait_obj = FI_WAIT_FD};
    hints->fabric_attr->prov_name = strdup("tcp");
    hints->ep_attr->type = FI_EP_MSG;
    int error;
    if ((error = fi_getinfo(FI_VERSION(1, 11), NULL, NULL, 0, hints, &info))
            || (error = fi_fabric(info->fabric_attr, &fabric, NULL))
            || (error = fi_domain(fabric, info, &domain, NULL))
            || (error = fi_endpoint(domain, info, &endpoint, NULL))
            || (error = fi_cq_open(domain, &attributes, &queue, NULL))) {
        return error;
    }
    endpoint->msg->recv = post_receive;
    endpoint->msg->send = post_send;
    queue->ops->read = read_queue;
    return 0;
}
