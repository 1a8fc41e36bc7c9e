/* Under capture, keeps the ends of reads and writes in plain host memory, to check them by.
 *
 * A read that does not block is kept as the program's next wait returns, if that waited for it.
 * Once the program may have learnt of its end in any other way, the memory may be reused or freed,
 * and the read is forgotten.
 */
#ifndef LANESCOPE_HOST_DATA_H
#define LANESCOPE_HOST_DATA_H

#include "log.h"

/* Where the bytes of one end of a transfer lie, from the first of them. */
struct ls_box {
    uint64_t width, rows, slices, row_pitch, slice_pitch;
};

static inline struct ls_box ls_row_of(uint64_t size) {
    return (struct ls_box){size, 1, 1, size, size};
}

static inline uint64_t ls_box_bytes(struct ls_box box) {
    return box.width * box.rows * box.slices;
}

/* From its first byte to its last. */
static inline uint64_t ls_box_span(struct ls_box box) {
    if (!ls_box_bytes(box))
        return 0;
    return (box.slices - 1) * box.slice_pitch + (box.rows - 1) * box.row_pitch + box.width;
}

static inline bool ls_is_transfer(enum ls_command_kind kind) {
    return kind == LS_READ || kind == LS_WRITE || kind == LS_COPY || kind == LS_FILL;
}

/* Of the end that a transfer reads, or writes. Bytes that lie side by side need none. */
void ls_log_box(ls_id command, uint8_t access, struct ls_box box);

struct ls_host_end {
    ls_id command, buffer; /* the buffer, with `offset`, is the other end */
    uint64_t offset;
    const char *start;
    struct ls_box box;
    uint64_t queue, event, later; /* keys of what a wait for a read may name, or 0 */
};

/* Logs the bytes now, side by side. With no command, they are what the buffer was made with. */
void ls_keep_host_end(const struct ls_host_end *end);

struct ls_host_reads {
    struct ls_host_end *reads;
    size_t count;
};

/* After the driver has accepted a read that does not block. */
void ls_host_read_submitted(const struct ls_host_end *read);
/* For an event that is signalled after all that has been submitted to a queue. */
void ls_host_reads_precede(uint64_t queue, uint64_t event);
/* Before any call from which the program may learn that a read has ended. One of the next two
 * must follow. */
struct ls_host_reads ls_take_host_reads(void);
/* After a wait for a queue or for some events: keeps those that it waited for. */
void ls_keep_host_reads(struct ls_host_reads taken, size_t count, const uint64_t *awaited);
/* After a call that told the program nothing. */
void ls_return_host_reads(struct ls_host_reads taken);

static inline void ls_forget_host_reads(void) {
    ls_keep_host_reads(ls_take_host_reads(), 0, NULL);
}

#endif
