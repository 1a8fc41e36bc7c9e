/* ITT loads the library that $INTEL_LIBITTNOTIFY64 names, and lets it fill a list of functions.
 * The types here are those of its ittnotify.h and ittnotify_config.h. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "map.h"
#include "ranges.h"

struct entry {
    const char *name;
    void **function, *initialiser, *unattached;
    int group;
};

struct global {
    unsigned char magic[8];
    long versions[3], flags[3];
    pthread_mutex_t lock;
    void *library, *error_handler, *paths;
    struct entry *entries;
};

struct domain {
    int enabled;
    const char *text;
    void *reserved[4];
};

struct string {
    const char *text;
    void *reserved[4];
};

struct task_id {
    unsigned long long words[3];
};

struct handles {
    struct domain domain;
    struct string string;
    char text[];
};

/* Equal texts give the same handles, which last for ever. */
static struct handles *handles_of(const char *text) {
    static struct ls_map known;
    if (!text)
        return NULL;
    size_t size = strlen(text) + 1;
    uint64_t key = ls_key_of(text, size);
    pthread_mutex_lock(&ls_lock);
    struct handles *handles = ls_map_get(&known, key);
    if (!handles && (handles = calloc(1, sizeof *handles + size))) {
        handles->domain.enabled = 1;
        handles->domain.text = handles->string.text = memcpy(handles->text, text, size);
        ls_map_put(&known, key, handles);
    }
    pthread_mutex_unlock(&ls_lock);
    return handles;
}

static struct domain *domain_create(const char *text) {
    struct handles *handles = handles_of(text);
    return handles ? &handles->domain : NULL;
}

static struct string *string_handle_create(const char *text) {
    struct handles *handles = handles_of(text);
    return handles ? &handles->string : NULL;
}

static void task_begin(const void *domain, struct task_id id, struct task_id parent,
                       const struct string *name) {
    (void)id, (void)parent;
    range_push(domain, range_name(name ? name->text : NULL));
}

static void task_begin_overlapped(const void *domain, struct task_id id, struct task_id parent,
                                  const struct string *name) {
    (void)domain, (void)parent;
    range_start(ls_key_of(&id, sizeof id), range_name(name ? name->text : NULL));
}

static void task_end_overlapped(const void *domain, struct task_id id) {
    (void)domain;
    range_end(ls_key_of(&id, sizeof id));
}

static const struct {
    const char *name;
    void *function;
} ours[] = {
    {"__itt_domain_create", domain_create},
    {"__itt_string_handle_create", string_handle_create},
    {"__itt_task_begin", task_begin},
    {"__itt_task_end", range_pop},
    {"__itt_task_begin_overlapped", task_begin_overlapped},
    {"__itt_task_end_overlapped", task_end_overlapped},
};

/* Runtimes would mark each of their own small tasks, which slows the kernels of a CPU device. */
static bool is_runtime(const void *address) {
    static const char *const runtimes[] = {
        "/libtbb",       "/libiomp",    "/libomp",           "/libintelocl", "/libcpu_device",
        "/libtask_exec", "/libigdrcl.", "/libze_intel_gpu.", "/libsycl",     "/libur_",
    };
    Dl_info module;
    if (!dladdr(address, &module) || !module.dli_fname)
        return false;
    for (size_t i = 0; i < sizeof runtimes / sizeof *runtimes; i++)
        if (strstr(module.dli_fname, runtimes[i]))
            return true;
    return false;
}

/* Called once by each library that was built with ITT. */
EXPORT void attach(struct global *global, int groups) __asm__("__itt_api_init");

void attach(struct global *global, int groups) {
    bool wanted = !is_runtime(global) && ls_log_start("ranges");
    for (struct entry *entry = global->entries; entry->name; entry++) {
        *entry->function = entry->unattached;
        for (size_t i = 0; wanted && i < sizeof ours / sizeof *ours; i++)
            if (entry->group & groups && !strcmp(entry->name, ours[i].name))
                *entry->function = ours[i].function;
    }
}
