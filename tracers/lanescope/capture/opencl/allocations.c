/* SVM and USM allocations, found by any address within them. */
#include "layer.h"

struct allocation {
    struct memory memory;
    cl_context context;
    unsigned holders; /* captures that are copying it, and one for the program until it frees it */
    free_fn free_later;
};

static struct ls_ranges allocations;

struct memory find_pointer(const void *pointer, uint64_t *offset) {
    pthread_mutex_lock(&state_lock);
    const struct ls_range *range = ls_ranges_find(&allocations, pointer);
    struct memory memory = range ? ((struct allocation *)range->value)->memory : (struct memory){0};
    *offset = range ? (uintptr_t)pointer - range->start : 0;
    pthread_mutex_unlock(&state_lock);
    return memory;
}

void hold_allocations(cl_context context, struct ls_snapshots *all) {
    pthread_mutex_lock(&state_lock);
    for (size_t i = 0; i < allocations.count; i++) {
        struct allocation *allocation = allocations.items[i].value;
        const struct memory *memory = &allocation->memory;
        if (allocation->context != context || !memory->size)
            continue;
        ls_snapshots_add(all, (struct ls_copy){.buffer = memory->buffer,
                                               .size = memory->size,
                                               .address = (uintptr_t)memory->handle,
                                               .own = {.handle = memory->handle,
                                                       .held = allocation,
                                                       .kind = (int)memory->kind}});
        if (all->incomplete)
            break;
        allocation->holders++;
    }
    pthread_mutex_unlock(&state_lock);
}

void let_go(struct allocation *allocation) {
    pthread_mutex_lock(&state_lock);
    bool last = allocation && --allocation->holders == 0;
    pthread_mutex_unlock(&state_lock);
    if (!last)
        return;
    if (allocation->free_later)
        allocation->free_later(allocation->context, allocation->memory.handle);
    free(allocation);
}

/* No capture can come to hold it after this. NULL if it is unknown. */
static struct allocation *forget(const void *pointer, bool *held) {
    pthread_mutex_lock(&state_lock);
    struct allocation *allocation = ls_ranges_take(&allocations, pointer);
    *held = allocation && allocation->holders > 1;
    pthread_mutex_unlock(&state_lock);
    return allocation;
}

void pointer_allocated(struct ls_call *call, cl_context context, void *pointer, size_t size,
                       enum memory_kind kind, bool host_visible, cl_int status) {
    struct allocation *allocation = pointer ? malloc(sizeof *allocation) : NULL;
    if (allocation) {
        struct memory memory = {ls_new_id(), kind,    LS_READS | LS_WRITES,        0,
                                size,        pointer, .host_visible = host_visible};
        *allocation = (struct allocation){memory, context, .holders = 1};
        call->object = memory.buffer;
        ls_log_pointer(memory.buffer, pointer, size, host_visible);
        let_go(forget(pointer, &(bool){0})); /* freed unseen, with its context */
        pthread_mutex_lock(&state_lock);
        if (!ls_ranges_add(&allocations, pointer, size, allocation))
            free(allocation);
        pthread_mutex_unlock(&state_lock);
    }
    ls_call_end(call, status);
}

cl_int free_pointer(free_fn function, ls_id name, cl_context context, void *pointer) {
    struct ls_call call = ls_call_begin(name, LS_CALL_FREE);
    bool held;
    struct allocation *allocation = forget(pointer, &held);
    call.object = allocation ? allocation->memory.buffer : 0;
    if (allocation && held)
        allocation->free_later = function;
    let_go(allocation);
    cl_int status = held ? CL_SUCCESS : function(context, pointer);
    ls_call_end(&call, status);
    return status;
}

static void *svm_alloc(cl_context context, cl_svm_mem_flags flags, size_t size, cl_uint alignment) {
    struct ls_call call = ls_call_begin(LS_NAME("clSVMAlloc"), LS_CALL_ALLOCATE);
    void *pointer = next.clSVMAlloc(context, flags, size, alignment);
    pointer_allocated(&call, context, pointer, size, MEMORY_SVM,
                      flags & CL_MEM_SVM_FINE_GRAIN_BUFFER,
                      pointer ? CL_SUCCESS : CL_MEM_OBJECT_ALLOCATION_FAILURE);
    return pointer;
}

static cl_int driver_svm_free(cl_context context, void *pointer) {
    next.clSVMFree(context, pointer);
    return CL_SUCCESS;
}

static void svm_free(cl_context context, void *pointer) {
    free_pointer(driver_svm_free, LS_NAME("clSVMFree"), context, pointer);
}

/* `data` is the allocations of an enqueued free, each NULL if it is unknown. */
static void free_when_let_go(cl_command_queue queue, cl_uint count, void **pointers, void *data) {
    struct allocation **forgotten = data;
    for (cl_uint i = 0; i < count; i++) {
        if (forgotten[i])
            forgotten[i]->free_later = driver_svm_free;
        let_go(forgotten[i]);
    }
    (void)queue, (void)pointers;
    free(data);
}

static cl_int enqueue_svm_free(cl_command_queue queue, cl_uint count, void **pointers,
                               void (*callback)(cl_command_queue, cl_uint, void **, void *),
                               void *data, EVENT_PARAMETERS) {
    BEGIN(e, "clEnqueueSVMFree", LS_OTHER, false);
    struct allocation **forgotten = !callback && pointers ? calloc(count, sizeof(void *)) : NULL;
    bool any_held = false;
    for (cl_uint i = 0; forgotten && i < count; i++) {
        bool held;
        forgotten[i] = forget(pointers[i], &held);
        any_held |= held;
    }
    cl_int status = SUBMIT(
        e, next.clEnqueueSVMFree(queue, count, pointers, any_held ? free_when_let_go : callback,
                                 any_held ? (void *)forgotten : data, EVENTS(e)));
    if (any_held && status == CL_SUCCESS)
        return status;
    for (cl_uint i = 0; forgotten && i < count; i++)
        let_go(forgotten[i]);
    free((void *)forgotten);
    return status;
}

void hook_allocations(cl_icd_dispatch *table) {
    table->clSVMAlloc = svm_alloc;
    table->clSVMFree = svm_free;
    table->clEnqueueSVMFree = enqueue_svm_free;
}
