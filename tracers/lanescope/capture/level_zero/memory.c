/* The program's allocations, and which of them a command touches. */
#include "tracer.h"

static struct ls_ranges buffers;

const struct ls_range *buffer_at(const void *address) {
    return ls_ranges_find(&buffers, address);
}

void use_add(struct op *op, struct ls_use use) {
    struct ls_use *uses = realloc(op->uses, (op->use_count + 1) * sizeof *uses);
    if (!uses) {
        op->command.flags |= LS_INDIRECT;
        return;
    }
    op->uses = uses;
    uses[op->use_count++] = use;
}

/* Adds a use that starts at an address. Without a size, it runs to the allocation's end. */
void buffer_use(struct op *op, const void *address, struct ls_use use) {
    const struct ls_range *range = buffer_at(address);
    if (!range)
        return;
    use.buffer = ((struct buffer *)range->value)->id;
    use.offset = (uintptr_t)address - range->start;
    if (!use.size || use.size > range->size - use.offset)
        use.size = range->size - use.offset;
    use_add(op, use);
}

/* A held buffer outlives its place among the others. */
static void buffer_forget(struct buffer *buffer) {
    ls_ranges_take(&buffers, buffer->start);
    buffer->freed = true;
    if (!buffer->holders)
        free(buffer);
}

/* What the program did not free goes with its context, and its addresses may be used again. */
void buffers_forget(const struct context *context) {
    for (size_t i = buffers.count; i--;)
        if (((struct buffer *)buffers.items[i].value)->context == context)
            buffer_forget(buffers.items[i].value);
}

void variables_forget(ze_module_handle_t module) {
    for (size_t i = buffers.count; module && i--;)
        if (((struct buffer *)buffers.items[i].value)->module == module)
            buffer_forget(buffers.items[i].value);
}

/* Whether it can be copied though the program does not know. Another device's memory may be out
 * of reach. A copy moves shared memory to the device, under the feet of a host that is writing it,
 * unless the kernel would have it moved anyway. */
static bool safe_to_copy(const struct buffer *buffer, const struct list *list,
                         const struct kernel *kernel) {
    if (!buffer->allocated || buffer->context != list->context)
        return false;
    if (buffer->type == ZE_MEMORY_TYPE_SHARED)
        return kernel->indirect & ZE_KERNEL_INDIRECT_ACCESS_FLAG_SHARED;
    return buffer->type == ZE_MEMORY_TYPE_HOST || buffer->device == list->device->handle;
}

static bool points_into(const struct argument *argument, const struct ls_range *range) {
    for (size_t at = 0; argument->value && at + sizeof(void *) <= argument->size; at++) {
        uintptr_t word;
        memcpy(&word, (char *)argument->value + at, sizeof word);
        if (word - range->start <= range->size)
            return true;
    }
    return false;
}

void buffers_offer(struct ls_snapshots *all, const struct list *list, const struct kernel *kernel) {
    for (const struct ls_range *range = buffers.items; range < buffers.items + buffers.count;
         range++) {
        struct buffer *buffer = range->value;
        bool named = buffer->module && buffer->program == kernel->program;
        for (uint32_t i = 0; i < kernel->count; i++)
            named |= points_into(&kernel->arguments[i], range);
        if (named || safe_to_copy(buffer, list, kernel))
            ls_snapshots_add(all, (struct ls_copy){.buffer = buffer->id,
                                                   .size = range->size,
                                                   .address = range->start,
                                                   .named = named,
                                                   .own.handle = buffer});
    }
}

void buffer_hold(struct buffer *buffer) {
    buffer->holders++;
}

void buffer_let_go(struct buffer *buffer) {
    if (--buffer->holders || !buffer->freed)
        return;
    if (buffer->free_later && !buffer->context->destroyed)
        ze.zeMemFree(buffer->context->handle, buffer->start);
    free(buffer);
}

/* Its id, or 0. */
static ls_id buffer_add(struct buffer given, size_t size) {
    struct buffer *buffer;
    if (!given.start || !size || !given.context || !NEW(buffer))
        return 0;
    *buffer = given;
    if (!ls_ranges_add(&buffers, given.start, size, buffer)) {
        free(buffer);
        return 0;
    }
    ls_log_pointer(buffer->id = ls_new_id(), given.start, size,
                   given.type != ZE_MEMORY_TYPE_DEVICE);
    return buffer->id;
}

/* A program-scope variable is a buffer from when the driver has said where it is. */
void variable_add(const struct module *module, const char *name) {
    struct buffer variable = {.context = context_of(module->context),
                              .type = ZE_MEMORY_TYPE_DEVICE,
                              .module = module->handle,
                              .program = module->id};
    size_t size = 0;
    if (ze.zeModuleGetGlobalPointer(module->handle, name, &size, &variable.start) ||
        buffer_at(variable.start) || !(variable.id = buffer_add(variable, size)))
        return;
    struct ls_metadata record = ls_metadata_begin("buffer", variable.id);
    ls_metadata_int(&record, "initialised", 1);
    ls_metadata_text(&record, "variable", name);
    ls_metadata_int(&record, "program", module->id);
    ls_metadata_end(&record);
}

void allocating(struct call *call) {
    call_begin(call, LS_CALL_ALLOCATE);
}

static void allocated(struct call *call, struct buffer buffer, size_t size) {
    buffer.context = context_of(ARG(call, 0, ze_context_handle_t));
    call->log.object = buffer_add(buffer, size);
    plain_after(call);
}

#define RESULT(call, index) ((call)->result ? NULL : MADE(call, index))

void shared_allocated(struct call *call) {
    allocated(
        call,
        (struct buffer){.start = RESULT(call, 6), .type = ZE_MEMORY_TYPE_SHARED, .allocated = true},
        ARG(call, 3, size_t));
}

void device_allocated(struct call *call) {
    allocated(call,
              (struct buffer){.start = RESULT(call, 5),
                              .type = ZE_MEMORY_TYPE_DEVICE,
                              .device = ARG(call, 4, ze_device_handle_t),
                              .allocated = true},
              ARG(call, 2, size_t));
}

void host_allocated(struct call *call) {
    allocated(
        call,
        (struct buffer){.start = RESULT(call, 4), .type = ZE_MEMORY_TYPE_HOST, .allocated = true},
        ARG(call, 2, size_t));
}

void memory_mapped(struct call *call) {
    void *start = call->result ? NULL : ARG(call, 1, void *);
    allocated(call, (struct buffer){.start = start, .type = ZE_MEMORY_TYPE_DEVICE},
              ARG(call, 2, size_t));
}

/* Another process's memory counts as shared: it can be written unseen. */
void memory_opened(struct call *call) {
    void *start = RESULT(call, 4);
    size_t size = 0;
    if (start)
        ze.zeMemGetAddressRange(ARG(call, 0, ze_context_handle_t), start, &start, &size);
    allocated(call, (struct buffer){.start = start, .type = ZE_MEMORY_TYPE_SHARED}, size);
}

/* Before the call, because another thread may be given the same address as soon as it is free.
 * A callback cannot skip the call, so while a buffer is held the driver is given another to free.
 */
static void release(struct call *call, void **address) {
    const struct ls_range *range = buffer_at(*address);
    struct buffer *buffer = range ? range->value : NULL;
    call_begin(call, LS_CALL_FREE);
    if (!buffer)
        return;
    call->log.object = buffer->id;
    void *other = buffer->holders && buffer->allocated ? host_memory(buffer->context, 1) : NULL;
    if ((buffer->free_later = other))
        *address = other;
    buffer_forget(buffer);
}

void freeing(struct call *call) {
    release(call, &ARG(call, 1, void *));
}

void freeing_with_policy(struct call *call) {
    release(call, &ARG(call, 2, void *));
}
