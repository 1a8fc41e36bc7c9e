#define _GNU_SOURCE
#include "capturing.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "map.h"

/* Copies in flight may prove equal to stored ones, or compress, so they may exceed the budget. */
#define LEAST_IN_FLIGHT ((uint64_t)4 << 30)
enum { USUAL_IN_FLIGHT = 128 << 20, PATIENCE_NS = 1000000000, PAUSE_US = 500 };

static pthread_once_t once = PTHREAD_ONCE_INIT;
static char *globs; /* each ends in a NUL */
static size_t globs_size;
static char *occurrences;
static uint64_t budget = UINT64_MAX, stored, stored_for_firsts;
static uint64_t in_flight, releases, releases_when_stuck = UINT64_MAX;
static uint64_t held_up;       /* as much of what is in flight as has been waited for in vain */
static bool spent;             /* new contents have been refused */
static struct ls_map launches; /* a count for each kernel */

static void read_settings(void) {
    const char *text = getenv("LANESCOPE_CAPTURE");
    if (text && *text && (globs = strdup(text))) {
        globs_size = strlen(globs) + 1;
        for (char *end = globs; (end = strchr(end, '\n'));)
            *end++ = 0;
    }
    if ((text = getenv("LANESCOPE_CAPTURE_OCCURRENCES")) && *text)
        occurrences = strdup(text);
    if ((text = getenv("LANESCOPE_CAPTURE_BUDGET")))
        budget = strtoull(text, NULL, 10);
}

bool ls_capturing(void) {
    pthread_once(&once, read_settings);
    return globs;
}

static bool name_matches(const char *name) {
    for (const char *glob = globs; glob < globs + globs_size; glob += strlen(glob) + 1)
        if (fnmatch(glob, name, 0) == 0)
            return true;
    return false;
}

static bool occurrence_matches(uint64_t occurrence) {
    for (const char *rest = occurrences; *rest;) {
        char *end;
        uint64_t first = strtoull(rest, &end, 10);
        if (*end != '-')
            break;
        uint64_t last = strtoull(end + 1, &end, 10);
        if (first <= occurrence && occurrence <= last)
            return true;
        rest = end + (*end == ',');
    }
    return false;
}

bool ls_capture_names(const char *kernel_name) {
    return ls_capturing() && name_matches(kernel_name);
}

bool ls_capture_wanted(const char *kernel_name, uint64_t code) {
    if (!ls_capture_names(kernel_name))
        return false;
    if (!occurrences)
        return true;
    uint64_t kernel = ls_key_of((uint64_t[]){ls_name(kernel_name), code}, 2 * sizeof code);
    pthread_mutex_lock(&ls_lock);
    uintptr_t occurrence = (uintptr_t)ls_map_get(&launches, kernel) + 1;
    ls_map_put(&launches, kernel, (void *)occurrence);
    pthread_mutex_unlock(&ls_lock);
    return occurrence_matches(occurrence);
}

bool ls_capture_transfer_fits(uint64_t size) {
    if (!ls_capturing())
        return false;
    pthread_mutex_lock(&ls_lock);
    bool fits = size <= budget / 2 && stored <= budget / 2 - size;
    pthread_mutex_unlock(&ls_lock);
    return fits;
}

bool ls_capture_worth_trying(uint64_t size) {
    pthread_mutex_lock(&ls_lock);
    bool refused = spent;
    pthread_mutex_unlock(&ls_lock);
    return !refused || size <= ls_capture_room(false);
}

bool ls_capture_reserve(uint64_t size) {
    uint64_t limit = ls_capture_budget() > LEAST_IN_FLIGHT ? budget : LEAST_IN_FLIGHT;
    pthread_mutex_lock(&ls_lock);
    bool fits = size <= limit - in_flight;
    if (fits)
        in_flight += size;
    pthread_mutex_unlock(&ls_lock);
    return fits;
}

void ls_capture_release(uint64_t size) {
    pthread_mutex_lock(&ls_lock);
    in_flight -= size;
    releases += size != 0;
    held_up = held_up < in_flight ? held_up : in_flight;
    pthread_mutex_unlock(&ls_lock);
}

void ls_capture_catch_up(void (*collect)(void *), void *data) {
    for (uint64_t seen = UINT64_MAX, since = 0;; usleep(PAUSE_US)) {
        uint64_t now = ls_now();
        pthread_mutex_lock(&ls_lock);
        if (releases != seen) {
            seen = releases;
            since = now;
        }
        if (now - since > PATIENCE_NS) {
            releases_when_stuck = releases;
            held_up = in_flight;
        }
        bool go_on = in_flight - held_up <= USUAL_IN_FLIGHT || releases == releases_when_stuck;
        pthread_mutex_unlock(&ls_lock);
        if (go_on)
            return;
        collect(data);
    }
}

uint64_t ls_capture_budget(void) {
    pthread_once(&once, read_settings);
    return budget;
}

uint64_t ls_capture_room(bool first_launch) {
    uint64_t whole = ls_capture_budget();
    pthread_mutex_lock(&ls_lock);
    uint64_t used = first_launch ? stored_for_firsts : stored;
    pthread_mutex_unlock(&ls_lock);
    return used < whole ? whole - used : 0;
}

void ls_capture_charge(uint64_t size, bool first_launch) {
    pthread_mutex_lock(&ls_lock);
    stored += size;
    stored_for_firsts += first_launch ? size : 0;
    pthread_mutex_unlock(&ls_lock);
}

void ls_capture_refused(void) {
    pthread_mutex_lock(&ls_lock);
    spent = true;
    pthread_mutex_unlock(&ls_lock);
}
