/* The entry points that a loader looks for, and the state that the whole layer shares. */
#include "layer.h"

#include <dlfcn.h>

#define EXPORT __attribute__((visibility("default")))

/* From cl_loader_layers. Older headers lack some of it. */
enum { LAYER_API_VERSION = 0x4240, LAYER_NAME = 0x4241, LAYER_API_VERSION_100 = 100 };

cl_icd_dispatch next;
pthread_mutex_t state_lock = PTHREAD_MUTEX_INITIALIZER;

/* Entries left NULL are filled in by each loader, with its own. */
static cl_icd_dispatch hooks;
static unsigned loaders;

void *find(const struct ls_map *map, const void *handle) {
    pthread_mutex_lock(&state_lock);
    void *value = ls_map_get(map, LS_KEY(handle));
    pthread_mutex_unlock(&state_lock);
    return value;
}

void *remember(struct ls_map *map, const void *handle, void *value) {
    pthread_mutex_lock(&state_lock);
    void *earlier = ls_map_take(map, LS_KEY(handle));
    if (value)
        ls_map_put(map, LS_KEY(handle), value);
    pthread_mutex_unlock(&state_lock);
    return earlier;
}

void *remember_first(struct ls_map *map, const void *handle, void *value) {
    pthread_mutex_lock(&state_lock);
    void *first = ls_map_get(map, LS_KEY(handle));
    if (!first)
        ls_map_put(map, LS_KEY(handle), value);
    pthread_mutex_unlock(&state_lock);
    return first ? first : value;
}

unsigned loader_count(void) {
    return __atomic_load_n(&loaders, __ATOMIC_RELAXED);
}

static cl_int answer(const void *value, size_t size, size_t capacity, void *out, size_t *size_out) {
    if (out && capacity < size)
        return CL_INVALID_VALUE;
    if (out && size)
        memcpy(out, value, size);
    if (size_out)
        *size_out = size;
    return CL_SUCCESS;
}

/* A process may hold several loaders. All calls go on through the first, which dispatches by the
 * driver's handle as any other would, so it must never be unloaded. */
static void adopt_loader(cl_uint entries, const cl_icd_dispatch *target) {
    size_t size = entries * sizeof(void *);
    memcpy(&next, target, size < sizeof next ? size : sizeof next);
    Dl_info loader;
    if (dladdr((void *)next.clGetPlatformIDs, &loader))
        dlopen(loader.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
    ls_log_tracer();
    handle_forks();

    hook_devices(&hooks);
    hook_queues(&hooks);
    hook_events(&hooks);
    hook_allocations(&hooks);
    hook_memory(&hooks);
    hook_samplers(&hooks);
    hook_programs(&hooks);
    hook_kernels(&hooks);
    hook_launches(&hooks);
    hook_ordering(&hooks);
    hook_transfers(&hooks);
    hook_mappings(&hooks);
    hook_extensions(&hooks);
}

EXPORT cl_int clGetLayerInfo(cl_uint name, size_t capacity, void *out, size_t *size_out) {
    if (name == LAYER_API_VERSION)
        return answer(&(cl_uint){LAYER_API_VERSION_100}, sizeof(cl_uint), capacity, out, size_out);
    if (name == LAYER_NAME)
        return answer("lanescope", sizeof "lanescope", capacity, out, size_out);
    return CL_INVALID_VALUE;
}

static cl_int initialise(cl_uint entries, const cl_icd_dispatch *target, cl_uint *entries_out,
                         const cl_icd_dispatch **hooks_out) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    if (!target || !entries_out || !hooks_out)
        return CL_INVALID_VALUE;
    pthread_mutex_lock(&lock);
    if (!next.clGetPlatformIDs && ls_log_start("opencl"))
        adopt_loader(entries, target);
    pthread_mutex_unlock(&lock);
    __atomic_add_fetch(&loaders, 1, __ATOMIC_RELAXED);
    cl_uint ours = sizeof hooks / sizeof(void *);
    *entries_out = entries < ours ? entries : ours;
    *hooks_out = &hooks;
    return CL_SUCCESS;
}

EXPORT cl_int clInitLayer(cl_uint entries, const cl_icd_dispatch *target, cl_uint *entries_out,
                          const cl_icd_dispatch **hooks_out) {
    return initialise(entries, target, entries_out, hooks_out);
}

/* Newer loaders drop a layer that lacks this entry. */
EXPORT cl_int clInitLayerWithProperties(cl_uint entries, const cl_icd_dispatch *target,
                                        cl_uint *entries_out, const cl_icd_dispatch **hooks_out,
                                        const cl_ulong *properties) {
    (void)properties;
    return initialise(entries, target, entries_out, hooks_out);
}

EXPORT cl_int clDeinitLayer(void) {
    if (__atomic_sub_fetch(&loaders, 1, __ATOMIC_RELAXED) == 0)
        stop_collecting_events();
    return CL_SUCCESS;
}
