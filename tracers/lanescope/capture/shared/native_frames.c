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
    bool lasts; /* Its module is never unloaded. */
};

static struct ls_map sites;
static struct site *innermost;
static unsigned long long unloads; /* by dlclose, so far */

static int count_unloads(struct dl_phdr_info *module, size_t size, void *count) {
    (void)size;
    *(unsigned long long *)count = module->dlpi_subs;
    return 1;
}

/* After a dlclose, an address may belong to other code. */
static void forget_if_unloaded(void) {
    unsigned long long earlier = unloads;
    dl_iterate_phdr(count_unloads, &unloads);
    if (unloads == earlier)
        return;
    for (size_t i = 0; i < sites.capacity; i++)
        if (sites.slots[i].key)
            free(sites.slots[i].value);
    free(sites.slots);
    sites = (struct ls_map){0};
    innermost = NULL;
}

struct place {
    uintptr_t address, bias;
    uint64_t module_key; /* 0 outside any module */
    bool lasts;
};

static bool holds(const struct dl_phdr_info *module, uintptr_t address) {
    for (size_t i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD &&
            address - module->dlpi_addr - segment->p_vaddr < segment->p_memsz)
            return true;
    }
    return false;
}

static int find_place(struct dl_phdr_info *module, size_t size, void *data) {
    (void)size;
    struct place *place = data;
    if (!holds(module, place->address))
        return 0;
    const char *name = module->dlpi_name; /* empty for the program */
    bool is_relative = *name && *name != '/';
    uint64_t identity[] = {module->dlpi_addr, ls_key_of(name, strlen(name)),
                           is_relative ? unloads : 0};
    place->module_key = ls_key_of(identity, sizeof identity);
    place->bias = module->dlpi_addr;
    place->lasts = !*name || strstr(name, "/libc.so.") || holds(module, (uintptr_t)&sites);
    return 1;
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

/* Modules and frames are logged once, however often their sites are forgotten. */
static ls_id frame_at(const struct place *place) {
    static struct ls_map modules, frames;
    uint64_t identity[] = {place->module_key, place->address};
    uint64_t key = ls_key_of(identity, sizeof identity);
    ls_id id = (ls_id)(uintptr_t)ls_map_get(&frames, key);
    if (id)
        return id;
    id = ls_new_id();
    ls_map_put(&frames, key, (void *)(uintptr_t)id);
    ls_id module = (ls_id)(uintptr_t)ls_map_get(&modules, place->module_key);
    if (place->module_key && !module) {
        module = log_module(place->address);
        ls_map_put(&modules, place->module_key, (void *)(uintptr_t)module);
    }
    struct ls_metadata record = ls_metadata_begin("frame", id);
    ls_metadata_int(&record, "module", module);
    ls_metadata_int(&record, "address", module ? (int64_t)(place->address - place->bias) : 0);
    ls_metadata_end(&record);
    return id;
}

static struct site *site_at(uintptr_t address) {
    struct site *site = address ? ls_map_get(&sites, address) : NULL;
    if (site || !address || !(site = malloc(sizeof *site)))
        return site;
    struct place place = {.address = address - 1}; /* within the call instruction */
    dl_iterate_phdr(find_place, &place);
    *site = (struct site){address, NULL, ls_frame_rule_at(address), frame_at(&place), place.lasts};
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

/* `start` holds a caller's rbp, and then the address to return to it. Until unloads have been
 * `checked` for, this gives up, with 0, at a site that may not last. */
static inline size_t walk_by_rules(char **start, ls_id *frames, bool checked) {
    char *bp = start[0], *sp = (char *)(start + 2);
    uintptr_t address = (uintptr_t)start[1];
    size_t count = 0;
    for (struct site **next = &innermost; address && count < LS_DEEPEST;) {
        if (!*next || (*next)->address != address)
            *next = checked ? site_at(address) : ls_map_get(&sites, address);
        struct site *site = *next;
        if (!checked && (!site || !site->lasts || site->rule.kind == LS_RULE_OTHER))
            return 0;
        if (!site || site->rule.kind == LS_RULE_OUTERMOST)
            break;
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
        address = ((uintptr_t *)cfa)[-1];
        next = &site->last_caller;
    }
    return count;
}

__attribute__((noinline)) size_t ls_native_frames(ls_id frames[LS_DEEPEST]) {
    char **start = __builtin_frame_address(0);
    size_t count = walk_by_rules(start, frames, false);
    if (!count) {
        forget_if_unloaded();
        count = walk_by_rules(start, frames, true);
    }
    __asm__ volatile("" ::: "memory"); /* A tail call would take this frame away. */
    return count;
}
