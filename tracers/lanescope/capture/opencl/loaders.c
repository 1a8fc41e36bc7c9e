/* A loader takes on its layers only when it is first asked for platforms. A library that is handed
 * a queue never asks the loader that it is linked to, so its calls would pass us by. We ask for it.
 */
#include "layer.h"

#include <dlfcn.h>
#include <link.h>

enum { MOST_LOADERS = 8 };

struct found {
    char *paths[MOST_LOADERS];
    size_t count;
};

static int count_loads(struct dl_phdr_info *library, size_t size, void *loads) {
    (void)size;
    *(unsigned long long *)loads = library->dlpi_adds;
    return 1;
}

static int note_loader(struct dl_phdr_info *library, size_t size, void *data) {
    (void)size;
    struct found *found = data;
    if (strstr(library->dlpi_name, "/libOpenCL") && found->count < MOST_LOADERS)
        found->paths[found->count++] = strdup(library->dlpi_name);
    return 0;
}

static void ask_for_platforms(const char *path) {
    void *loader = path ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    if (!loader)
        return;
    __typeof__(next.clGetPlatformIDs) get_platforms = dlsym(loader, "clGetPlatformIDs");
    if (get_platforms)
        get_platforms(0, NULL, &(cl_uint){0});
    dlclose(loader);
}

void wake_loaders(void) {
    static unsigned long long loads_seen;
    unsigned long long loads = 0;
    dl_iterate_phdr(count_loads, &loads);
    if (loads == __atomic_load_n(&loads_seen, __ATOMIC_RELAXED))
        return;
    /* The first look comes before there is a queue to hand to anyone. */
    bool late = __atomic_exchange_n(&loads_seen, loads, __ATOMIC_RELAXED);
    struct found found = {0};
    dl_iterate_phdr(note_loader, &found);
    unsigned before = loader_count();
    for (size_t i = 0; i < found.count; i++) {
        if (found.count > 1)
            ask_for_platforms(found.paths[i]);
        free(found.paths[i]);
    }
    if (late && loader_count() > before)
        ls_problem("loader-found-late");
}
