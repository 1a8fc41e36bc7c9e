/* The program's allocations, and which of them a command touches. */
#include "tracer.h"

static struct ls_ranges buffers;

const struct ls_range *buffer_at(const void *address) {
    return ls_ranges_find(&buffers, address);
}

/* Adds a use that starts at an address. Without a size, it runs to the allocation's end. */
void buffer_use(struct op *op, const void *address, struct ls_use use) {
    const struct ls_range *range = buffer_at(address);
    if (!range)
        return;
    struct ls_use *uses = realloc(op->uses, (op->use_count + 1) * sizeof *uses);
    if (!uses) {
        op->command.flags |= LS_INDIRECT;
        return;
    }
    use.buffer = ((struct buffer *)range->value)->id;
    use.offset = (uintptr_t)address - range->start;
    if (!use.size || use.size > range->size - use.offset)
        use.size = range->size - use.offset;
    op->uses = uses;
    uses[op->use_count++] = use;
}

/* What the program did not free goes with its context, and its addresses may be used again. */
void buffers_forget(ze_context_handle_t context) {
    for (size_t i = buffers.count; i--;)
        if (((struct buffer *)buffers.items[i].value)->context == context)
            free(ls_ranges_take(&buffers, (void *)buffers.items[i].start));
}

void allocating(struct call *call) {
    call_begin(call, LS_CALL_ALLOCATE);
}

static void allocated(struct call *call, const void *start, size_t size, ze_memory_type_t type) {
    struct buffer *buffer;
    if (start && size && NEW(buffer)) {
        *buffer = (struct buffer){ls_new_id(), ARG(call, 0, ze_context_handle_t),
                                  type == ZE_MEMORY_TYPE_HOST};
        if (ls_ranges_add(&buffers, start, size, buffer)) {
            call->log.object = buffer->id;
            ls_log_pointer(buffer->id, start, size, type != ZE_MEMORY_TYPE_DEVICE);
        } else {
            free(buffer);
        }
    }
    plain_after(call);
}

#define RESULT(call, index) ((call)->result ? NULL : MADE(call, index))

void shared_allocated(struct call *call) {
    allocated(call, RESULT(call, 6), ARG(call, 3, size_t), ZE_MEMORY_TYPE_SHARED);
}

void device_allocated(struct call *call) {
    allocated(call, RESULT(call, 5), ARG(call, 2, size_t), ZE_MEMORY_TYPE_DEVICE);
}

void host_allocated(struct call *call) {
    allocated(call, RESULT(call, 4), ARG(call, 2, size_t), ZE_MEMORY_TYPE_HOST);
}

void memory_mapped(struct call *call) {
    allocated(call, call->result ? NULL : ARG(call, 1, void *), ARG(call, 2, size_t),
              ZE_MEMORY_TYPE_DEVICE);
}

/* Another process's memory counts as shared: it can be written unseen. */
void memory_opened(struct call *call) {
    void *start = RESULT(call, 4);
    size_t size = 0;
    if (start)
        ze.zeMemGetAddressRange(ARG(call, 0, ze_context_handle_t), start, &start, &size);
    allocated(call, start, size, ZE_MEMORY_TYPE_SHARED);
}

/* Before the call, because another thread may be given the same address as soon as it is free. */
static void release(struct call *call, const void *address) {
    struct buffer *buffer = ls_ranges_take(&buffers, address);
    call_begin(call, LS_CALL_FREE);
    call->log.object = buffer ? buffer->id : 0;
    free(buffer);
}

void freeing(struct call *call) {
    release(call, ARG(call, 1, void *));
}

void freeing_with_policy(struct call *call) {
    release(call, ARG(call, 2, void *));
}
