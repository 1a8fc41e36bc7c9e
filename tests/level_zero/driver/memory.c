/* Allocations. All kinds are host memory, filled at first with a pattern that is not zero. */
#include <search.h>
#include <sys/mman.h>
#include <unistd.h>

#include "driver.h"

enum { PAGE = 4096, ALIGNMENT = 128 };

typedef struct {
    char *start;
    size_t size;
    uint64_t id;
    ze_memory_type_t type;
    ze_device_handle_t device;
} Allocation;

struct _ze_physical_mem_handle_t {
    int file;
};

static void *allocations;
static pthread_mutex_t allocations_lock = PTHREAD_MUTEX_INITIALIZER;

static int by_range(const void *left, const void *right) {
    const Allocation *a = left, *b = right;
    return (a->start >= b->start + b->size) - (b->start >= a->start + a->size);
}

static void remember(void *start, size_t size, ze_memory_type_t type, ze_device_handle_t device) {
    static uint64_t count;
    Allocation *allocation = malloc(sizeof *allocation);
    pthread_mutex_lock(&allocations_lock);
    *allocation = (Allocation){start, size, ++count, type, device};
    tsearch(allocation, &allocations, by_range);
    pthread_mutex_unlock(&allocations_lock);
}

/* The allocation that holds an address; all zero if there is none. */
static Allocation look_up(const void *address, bool forget) {
    Allocation key = {.start = (char *)address, .size = 1}, result = {0};
    pthread_mutex_lock(&allocations_lock);
    Allocation **node = tfind(&key, &allocations, by_range), *found = node ? *node : NULL;
    if (found)
        result = *found;
    if (found && forget) {
        tdelete(&key, &allocations, by_range);
        free(found);
    }
    pthread_mutex_unlock(&allocations_lock);
    return result;
}

ze_memory_type_t memory_type(const void *address) {
    return look_up(address, false).type;
}

static ze_result_t allocate(size_t size, size_t alignment, ze_memory_type_t type,
                            ze_device_handle_t device, void **out) {
    if (!size || size > 1ull << 32)
        return FAILED(UNSUPPORTED_SIZE);
    if (alignment & (alignment - 1))
        return FAILED(UNSUPPORTED_ALIGNMENT);
    if (posix_memalign(out, alignment > ALIGNMENT ? alignment : ALIGNMENT, size))
        return FAILED(OUT_OF_HOST_MEMORY);
    memset(*out, GARBAGE, size);
    remember(*out, size, type, device);
    return OK;
}

ze_result_t zeMemAllocShared(ze_context_handle_t, const ze_device_mem_alloc_desc_t *,
                             const ze_host_mem_alloc_desc_t *, size_t size, size_t alignment,
                             ze_device_handle_t device, void **out) {
    return allocate(size, alignment, ZE_MEMORY_TYPE_SHARED, device, out);
}

ze_result_t zeMemAllocDevice(ze_context_handle_t, const ze_device_mem_alloc_desc_t *, size_t size,
                             size_t alignment, ze_device_handle_t device, void **out) {
    return allocate(size, alignment, ZE_MEMORY_TYPE_DEVICE, device, out);
}

ze_result_t zeMemAllocHost(ze_context_handle_t, const ze_host_mem_alloc_desc_t *, size_t size,
                           size_t alignment, void **out) {
    return allocate(size, alignment, ZE_MEMORY_TYPE_HOST, NULL, out);
}

ze_result_t zeMemFree(ze_context_handle_t, void *pointer) {
    char *start = look_up(pointer, true).start;
    if (!start)
        return misuse("freed what is not an allocation");
    free(start);
    return OK;
}

ze_result_t zeMemFreeExt(ze_context_handle_t context, const ze_memory_free_ext_desc_t *,
                         void *pointer) {
    device_synchronize(NULL);
    return zeMemFree(context, pointer);
}

ze_result_t zeMemGetAllocProperties(ze_context_handle_t, const void *pointer,
                                    ze_memory_allocation_properties_t *out,
                                    ze_device_handle_t *device) {
    Allocation found = look_up(pointer, false);
    out->type = found.type;
    out->id = found.id;
    out->pageSize = PAGE;
    if (device)
        *device = found.device;
    return OK;
}

ze_result_t zeMemGetAddressRange(ze_context_handle_t, const void *pointer, void **start,
                                 size_t *size) {
    Allocation found = look_up(pointer, false);
    if (!found.start)
        return FAILED(INVALID_ARGUMENT);
    if (start)
        *start = found.start;
    if (size)
        *size = found.size;
    return OK;
}

ze_result_t zeVirtualMemQueryPageSize(ze_context_handle_t, ze_device_handle_t, size_t,
                                      size_t *page) {
    *page = PAGE;
    return OK;
}

ze_result_t zeVirtualMemReserve(ze_context_handle_t, const void *hint, size_t size, void **out) {
    *out = mmap((void *)hint, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return *out == MAP_FAILED ? FAILED(OUT_OF_HOST_MEMORY) : OK;
}

ze_result_t zeVirtualMemFree(ze_context_handle_t, const void *pointer, size_t size) {
    return munmap((void *)pointer, size) ? FAILED(INVALID_ARGUMENT) : OK;
}

ze_result_t zePhysicalMemCreate(ze_context_handle_t, ze_device_handle_t,
                                ze_physical_mem_desc_t *desc, ze_physical_mem_handle_t *out) {
    NEW(*out)->file = memfd_create("physical", MFD_CLOEXEC);
    return ftruncate((*out)->file, (off_t)desc->size) ? FAILED(OUT_OF_DEVICE_MEMORY) : OK;
}

ze_result_t zePhysicalMemDestroy(ze_context_handle_t, ze_physical_mem_handle_t memory) {
    close(memory->file);
    free(memory);
    return OK;
}

ze_result_t zeVirtualMemMap(ze_context_handle_t, const void *pointer, size_t size,
                            ze_physical_mem_handle_t memory, size_t offset,
                            ze_memory_access_attribute_t) {
    if (mmap((void *)pointer, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, memory->file,
             (off_t)offset) == MAP_FAILED)
        return FAILED(INVALID_ARGUMENT);
    remember((void *)pointer, size, ZE_MEMORY_TYPE_DEVICE, NULL);
    return OK;
}

ze_result_t zeVirtualMemUnmap(ze_context_handle_t, const void *pointer, size_t size) {
    look_up(pointer, true);
    return mprotect((void *)pointer, size, PROT_NONE) ? FAILED(INVALID_ARGUMENT) : OK;
}
