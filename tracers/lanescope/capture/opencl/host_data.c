/* Under capture, keeps the host's side of reads and writes, so that they can be checked.
 *
 * A read that does not block is kept as the program's next wait returns, if that waited for it.
 * Once the program may have learnt of its end in any other way, the memory may be reused or freed,
 * and the read is forgotten.
 */
#include "layer.h"

static struct host_reads unseen; /* under ls_lock */

static void keep(const struct host_transfer *transfer) {
    if (ls_capture_transfer_fits(transfer->size))
        ls_log_snapshot(transfer->command, transfer->buffer, "host", transfer->offset,
                        transfer->host, transfer->size);
}

static bool describe(const struct enqueue *e, cl_mem buffer, size_t offset, size_t size,
                     const void *host, struct host_transfer *transfer) {
    if (!ls_capturing() || !size || !e->queue)
        return false;
    struct memory memory = find_object(buffer);
    *transfer = (struct host_transfer){.command = e->command.id,
                                       .buffer = memory.buffer,
                                       .offset = memory.offset + offset,
                                       .size = size,
                                       .host = host,
                                       .queue = e->queue->handle,
                                       .event = e->program_event ? *e->program_event : NULL};
    return memory.buffer;
}

void host_data_submitted(const struct enqueue *e, cl_mem buffer, size_t offset, size_t size,
                         const void *host) {
    struct host_transfer transfer;
    if (!describe(e, buffer, offset, size, host, &transfer))
        return;
    if (e->call.blocking || e->command.kind == LS_WRITE) {
        keep(&transfer);
        return;
    }
    pthread_mutex_lock(&ls_lock);
    if (unseen.count < MOST_HOST_READS)
        unseen.reads[unseen.count++] = transfer;
    pthread_mutex_unlock(&ls_lock);
}

void take_host_reads(struct host_reads *taken) {
    if (taken)
        taken->count = 0;
    if (!ls_capturing())
        return;
    pthread_mutex_lock(&ls_lock);
    if (taken)
        *taken = unseen;
    unseen.count = 0;
    pthread_mutex_unlock(&ls_lock);
}

void keep_host_reads(const struct host_reads *taken, cl_command_queue queue, cl_uint count,
                     const cl_event *events) {
    for (const struct host_transfer *read = taken->reads; read < taken->reads + taken->count;
         read++) {
        bool awaited = read->queue == queue;
        for (cl_uint i = 0; i < count; i++)
            awaited |= events[i] == read->event;
        if (awaited)
            keep(read);
    }
}
