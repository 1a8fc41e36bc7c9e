#define _GNU_SOURCE
#include "host_data.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/uio.h>
#include <unistd.h>

#include "capturing.h"
#include "snapshots.h"

static struct ls_host_reads unseen; /* under ls_lock */

void ls_log_box(ls_id command, uint8_t access, struct ls_box box) {
    if (ls_box_span(box) == ls_box_bytes(box))
        return;
    struct ls_metadata record = ls_metadata_begin("box", command);
    ls_metadata_int(&record, "written", access == LS_WRITES);
    ls_metadata_int(&record, "width", (int64_t)box.width);
    ls_metadata_int(&record, "rows", (int64_t)box.rows);
    ls_metadata_int(&record, "slices", (int64_t)box.slices);
    ls_metadata_int(&record, "row_pitch", (int64_t)box.row_pitch);
    ls_metadata_int(&record, "slice_pitch", (int64_t)box.slice_pitch);
    ls_metadata_end(&record);
}

/* The kernel makes the copy, which fails if a faulty program has freed the memory. */
static bool pack(char *to, const char *start, struct ls_box box) {
    if (ls_box_span(box) == ls_box_bytes(box))
        box = ls_row_of(ls_box_bytes(box));
    for (uint64_t row = 0; row < box.rows * box.slices; row++) {
        const char *at = start + row / box.rows * box.slice_pitch + row % box.rows * box.row_pitch;
        struct iovec ours = {to + row * box.width, box.width}, theirs = {(void *)at, box.width};
        if (process_vm_readv(getpid(), &ours, 1, &theirs, 1, 0) != (ssize_t)box.width)
            return false;
    }
    return true;
}

void ls_keep_host_end(const struct ls_host_end *end) {
    uint64_t size = ls_box_bytes(end->box);
    int saved = errno;
    char *packed = ls_capture_transfer_fits(size) ? malloc(size) : NULL;
    if (!packed || pack(packed, end->start, end->box))
        ls_log_snapshot(end->command, end->buffer, end->command ? "host" : "after", end->offset,
                        packed, size);
    free(packed);
    errno = saved;
}

void ls_host_read_submitted(const struct ls_host_end *read) {
    pthread_mutex_lock(&ls_lock);
    struct ls_host_end *more = realloc(unseen.reads, (unseen.count + 1) * sizeof *more);
    if (more) {
        unseen.reads = more;
        more[unseen.count++] = *read;
    }
    pthread_mutex_unlock(&ls_lock);
}

void ls_host_reads_precede(uint64_t queue, uint64_t event) {
    if (!event || !ls_capturing())
        return;
    pthread_mutex_lock(&ls_lock);
    for (size_t i = 0; i < unseen.count; i++)
        if (unseen.reads[i].queue == queue)
            unseen.reads[i].later = event;
    pthread_mutex_unlock(&ls_lock);
}

struct ls_host_reads ls_take_host_reads(void) {
    struct ls_host_reads taken = {0};
    if (!ls_capturing())
        return taken;
    pthread_mutex_lock(&ls_lock);
    taken = unseen;
    unseen = (struct ls_host_reads){0};
    pthread_mutex_unlock(&ls_lock);
    return taken;
}

static bool is_awaited(const struct ls_host_end *read, size_t count, const uint64_t *awaited) {
    for (const uint64_t *key = awaited; key < awaited + count; key++)
        if (*key && (*key == read->queue || *key == read->event || *key == read->later))
            return true;
    return false;
}

void ls_keep_host_reads(struct ls_host_reads taken, size_t count, const uint64_t *awaited) {
    for (size_t i = 0; i < taken.count; i++)
        if (is_awaited(&taken.reads[i], count, awaited))
            ls_keep_host_end(&taken.reads[i]);
    free(taken.reads);
}

void ls_return_host_reads(struct ls_host_reads taken) {
    for (size_t i = 0; i < taken.count; i++)
        ls_host_read_submitted(&taken.reads[i]);
    free(taken.reads);
}
