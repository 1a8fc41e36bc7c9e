/* Walks the native stack. libgcc's unwinder decodes a table for every frame of every walk. Here a
 * return address is decoded once, and after that a frame costs a few loads. */
#define _GNU_SOURCE
#include <inttypes.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unwind.h>

#include "frame_rule.h"
#include "map.h"
#include "metadata.h"
#include "stacks.h"

/* What is known of a return address. */
struct site {
    uintptr_t address;
    struct site *last_caller; /* usually the next one too, which spares the look-up */
    struct ls_frame_rule rule;
    ls_id frame;
};

static struct ls_map sites, modules; /* by address, and by load bias + 1 */

static int count_unloads(struct dl_phdr_info *module, size_t size, void *count) {
    (void)size;
    *(unsigned long long *)count = module->dlpi_subs;
    return 1;
}

/* After a dlclose, an address may belong to other code. */
static void forget_if_unloaded(void) {
    static unsigned long long known;
    unsigned long long count = 0;
    dl_iterate_phdr(count_unloads, &count);
    if (count == known)
        return;
    known = count;
    for (size_t i = 0; i < sites.capacity; i++)
        if (sites.slots[i].key)
            free(sites.slots[i].value);
    free(sites.slots);
    free(modules.slots);
    sites = modules = (struct ls_map){0};
}

struct search {
    uintptr_t address, bias;
};

static int find_bias(struct dl_phdr_info *module, size_t size, void *data) {
    (void)size;
    struct search *search = data;
    search->bias = module->dlpi_addr;
    for (size_t i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD &&
            search->address - search->bias - segment->p_vaddr < segment->p_memsz)
            return 1;
    }
    return 0;
}

static void put_file(struct ls_metadata *record, char *path) {
    struct stat status;
    *strchrnul(path, '\n') = 0;
    ls_metadata_text(record, "path", path);
    if (!stat(path, &status))
        ls_metadata_int(record, "modified_ns",
                        status.st_mtim.tv_sec * INT64_C(1000000000) + status.st_mtim.tv_nsec);
}

/* The kernel has its whole path. The linker's may be relative to a folder that we have left. */
static ls_id log_module(uintptr_t address) {
    ls_id id = ls_new_id();
    struct ls_metadata record = ls_metadata_begin("module", id);
    FILE *maps = fopen("/proc/self/maps", "re");
    char *line = NULL;
    size_t capacity = 0;
    while (maps && getline(&line, &capacity, maps) > 0) {
        char *rest, *path = strchr(line, '/');
        uintptr_t start = strtoull(line, &rest, 16), end = strtoull(rest + 1, NULL, 16);
        if (path && start <= address && address < end) {
            put_file(&record, path);
            break;
        }
    }
    free(line);
    if (maps)
        fclose(maps);
    ls_metadata_end(&record);
    return id;
}

static ls_id log_frame(uintptr_t return_address) {
    struct search search = {.address = return_address - 1}; /* within the call instruction */
    ls_id id = ls_new_id();
    struct ls_metadata record = ls_metadata_begin("frame", id);
    if (dl_iterate_phdr(find_bias, &search)) {
        ls_id module = (ls_id)(uintptr_t)ls_map_get(&modules, search.bias + 1);
        if (!module) {
            module = log_module(search.address);
            ls_map_put(&modules, search.bias + 1, (void *)(uintptr_t)module);
        }
        ls_metadata_int(&record, "module", module);
        ls_metadata_int(&record, "address", (int64_t)(search.address - search.bias));
    }
    ls_metadata_end(&record);
    return id;
}

static struct site *site_at(uintptr_t address) {
    struct site *site = address ? ls_map_get(&sites, address) : NULL;
    if (site || !address || !(site = malloc(sizeof *site)))
        return site;
    *site = (struct site){address, NULL, ls_frame_rule_at(address), log_frame(address)};
    if (ls_map_put(&sites, address, site))
        return site;
    free(site);
    return NULL;
}

struct walk {
    ls_id *frames;
    size_t count;
};

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *context, void *data) {
    struct walk *walk = data;
    int interrupted = 0; /* by a signal, so that the address is not that after a call */
    uintptr_t address = _Unwind_GetIPInfo(context, &interrupted);
    const struct site *site = site_at(address + (address && interrupted));
    if (!site || site->rule.kind == LS_RULE_OUTERMOST || walk->count == LS_DEEPEST)
        return _URC_END_OF_STACK;
    walk->frames[walk->count++] = site->frame;
    return _URC_NO_REASON;
}

static size_t walk_with_libgcc(ls_id *frames) {
    struct walk walk = {.count = 0};
    walk.frames = frames;
    _Unwind_Backtrace(add_frame, &walk);
    return walk.count;
}

__attribute__((noinline)) size_t ls_native_frames(ls_id frames[LS_DEEPEST]) {
    forget_if_unloaded();
    char **own = __builtin_frame_address(0); /* the caller's rbp, and then the return address */
    char *bp = own[0], *sp = (char *)(own + 2);
    struct site *site = site_at((uintptr_t)__builtin_return_address(0));
    size_t count = 0;
    while (site && site->rule.kind != LS_RULE_OUTERMOST && count < LS_DEEPEST) {
        struct ls_frame_rule rule = site->rule;
        if (rule.kind == LS_RULE_OTHER)
            return walk_with_libgcc(frames);
        frames[count++] = site->frame;
        char *cfa = (rule.kind == LS_RULE_FROM_BP ? bp : sp) + rule.cfa_offset;
        if (rule.kind == LS_RULE_NONE || cfa <= sp)
            break;
        if (rule.bp_offset)
            bp = *(char **)(cfa + rule.bp_offset);
        sp = cfa;
        uintptr_t address = ((uintptr_t *)cfa)[-1];
        if (!site->last_caller || site->last_caller->address != address)
            site->last_caller = site_at(address);
        site = site->last_caller;
    }
    return count;
}
