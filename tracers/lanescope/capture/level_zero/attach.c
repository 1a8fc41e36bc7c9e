/* Gets into the program at the moment when its Level Zero loader starts.
 *
 * Starting Level Zero from a constructor would change the program: it would load a GPU driver into
 * every process, before the program has set variables such as ZE_AFFINITY_MASK, or forked. And no
 * function of the API can be interposed, because SYCL and others look them up in the loader. But
 * every loader asks getenv whether to trace, before it serves any call. So we answer that. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <level_zero/layers/zel_tracing_api.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "tracer.h"

#define LAYER "libze_tracing_layer.so.1"
#define UNSANITIZED __attribute__((no_sanitize("address", "thread")))

struct loader ze;

static bool find_calls(void *loader) {
    bool all = true;
#define FIND(name) all &= (ze.name = dlsym(loader, #name)) != NULL;
    LOADER_CALLS(FIND)
#undef FIND
    return all;
}

/* The loader opens its layer by name, and so gets the one that is open already. */
static void *open_layer(const char *loader_path) {
    void *layer = dlopen(LAYER, RTLD_LAZY | RTLD_NOLOAD);
    const char *slash = strrchr(loader_path, '/');
    if (!layer && slash) {
        char beside[PATH_MAX];
        snprintf(beside, sizeof beside, "%.*s/" LAYER, (int)(slash - loader_path), loader_path);
        layer = dlopen(beside, RTLD_LAZY);
    }
    return layer ? layer : dlopen(LAYER, RTLD_LAZY);
}

static bool start_tracer(void *layer) {
    struct {
        __typeof__(zelTracerCreate) *create;
        void *destroy, *set_prologues, *set_epilogues;
        __typeof__(zelTracerSetEnabled) *set_enabled;
        void *space_for_newer_calls[32];
    } api = {0};
    ze_result_t (*get_table)(ze_api_version_t, void *) =
        dlsym(layer, "zelGetTracerApiProcAddrTable");
    zel_tracer_desc_t desc = {.stype = ZEL_STRUCTURE_TYPE_TRACER_EXP_DESC, .pUserData = &ze};
    zel_tracer_handle_t tracer;
    return get_table && !get_table(ZE_API_VERSION_1_0, &api) && !api.create(&desc, &tracer) &&
           hooks_register(layer, tracer) && !api.set_enabled(tracer, true);
}

static bool attach_to(void *loader, const char *path) {
    ls_log_tracer();
    void *layer = open_layer(path);
    if (!layer)
        ls_problem("no-tracing-layer");
    else if (!find_calls(loader) || !start_tracer(layer))
        ls_problem("tracer-refused");
    else
        return true;
    return false;
}

/* True if the caller is a loader, and is being traced from now on. It stays loaded for good. */
static bool attach(void *caller) {
    static void *traced;
    static bool working;
    Dl_info place, start;
    void *loader = dladdr(caller, &place) ? dlopen(place.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    if (!loader)
        return false;
    void *symbol = dlsym(loader, "zeLoaderInit"), *none = NULL;
    bool is_loader = symbol && dladdr(symbol, &start) && start.dli_fbase == place.dli_fbase;
    if (!is_loader || !ls_log_start("level_zero")) {
        dlclose(loader);
        return false;
    }
    if (__atomic_compare_exchange_n(&traced, &none, loader, false, __ATOMIC_SEQ_CST,
                                    __ATOMIC_SEQ_CST))
        working = attach_to(loader, place.dli_fname);
    else if (none != loader)
        ls_problem("second-loader");
    return traced == loader && working;
}

/* What follows a name at the start of a text, or NULL. It calls nothing, as getenv may be called
 * before any library has started. */
UNSANITIZED static char *after(const char *name, const char *text) {
    while (*name && *name == *text)
        name++, text++;
    return *name ? NULL : (char *)text;
}

UNSANITIZED __attribute__((visibility("default"))) char *getenv(const char *name) {
    const char *rest = after("ZE_ENABLE_TRACING_LAYER", name);
    if (rest && !*rest) {
        int saved_errno = errno;
        bool attached = attach(__builtin_return_address(0));
        dlerror();
        errno = saved_errno;
        if (attached)
            return "1";
    }
    for (char **entry = environ; *name && entry && *entry; entry++) {
        char *value = after(name, *entry);
        if (value && *value == '=')
            return value + 1;
    }
    return NULL;
}
