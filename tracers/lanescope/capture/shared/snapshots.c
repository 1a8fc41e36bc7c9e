#include "snapshots.h"

#include <stdlib.h>
#include <string.h>

#include "capturing.h"
#include "chunks.h"
#include "map.h"
#include "staging.h"

/* What a kernel's launches may copy in case, between them, until one of them proves to need it.
 * A copy of any size takes about as long as one of LEAST_COST. */
enum { ALLOWANCE = 256 << 20, LEAST_COST = 32 << 10 };
/* Counted for each command in flight, so that their mappings cannot use up the process's own. */
enum { OVERHEAD = 256 << 10 };

struct kernel_history {
    uint64_t allowance;
    bool captured, follows_pointers;
};

static struct ls_map histories; /* under ls_lock */

static struct kernel_history *history_locked(ls_id kernel) {
    static struct kernel_history spare;
    struct kernel_history *history = ls_map_get(&histories, kernel);
    if (!history && (history = malloc(sizeof *history))) {
        *history = (struct kernel_history){.allowance = ALLOWANCE};
        if (!ls_map_put(&histories, kernel, history)) {
            free(history);
            history = NULL;
        }
    }
    return history ? history : &spare;
}

void ls_snapshots_add(struct ls_snapshots *all, struct ls_copy copy) {
    if (all->count == all->capacity) {
        size_t capacity = 2 * all->capacity + 4;
        struct ls_copy *larger = realloc(all->copies, capacity * sizeof *larger);
        all->incomplete |= !larger;
        if (!larger)
            return;
        all->copies = larger;
        all->capacity = capacity;
    }
    all->copies[all->count++] = copy;
    all->allocations += copy.address != 0;
}

struct ls_copy *ls_snapshots_at(const struct ls_snapshots *all, uint64_t address) {
    size_t low = 0, high = all->allocations;
    if (!high || address < all->copies[0].address ||
        address >= all->copies[high - 1].address + all->copies[high - 1].size)
        return NULL;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        if (all->copies[middle].address <= address)
            low = middle;
        else
            high = middle;
    }
    struct ls_copy *copy = &all->copies[low];
    return address - copy->address < copy->size ? copy : NULL;
}

/* One of the two allocations that a word may point to: the second is one that it is just past. */
static struct ls_copy *pointed_to(const struct ls_snapshots *all, const char *word, int which) {
    uint64_t address;
    memcpy(&address, word, sizeof address);
    return ls_snapshots_at(all, address - (uint64_t)which);
}

void ls_snapshots_name(struct ls_snapshots *all, const void *value, size_t size) {
    for (size_t at = 0; at + sizeof(uint64_t) <= size; at++) {
        for (int which = 0; which < 2; which++) {
            struct ls_copy *copy = pointed_to(all, (const char *)value + at, which);
            if (copy)
                copy->named = true;
        }
    }
}

/* Returns the bytes that are wanted. */
static uint64_t choose_copies(struct ls_snapshots *all, uint64_t *allowance) {
    uint64_t size = 0;
    for (struct ls_copy *copy = all->copies; copy < all->copies + all->count; copy++) {
        uint64_t cost = copy->size > LEAST_COST ? copy->size : LEAST_COST;
        copy->wanted = copy->named || cost <= *allowance;
        *allowance -= copy->wanted && !copy->named ? cost : 0;
        size += copy->wanted ? copy->size : 0;
    }
    return size;
}

const char *ls_snapshots_reserve(struct ls_snapshots *all) {
    if (all->incomplete)
        return "no-staging-memory";
    struct kernel_history history = {.captured = true};
    pthread_mutex_lock(&ls_lock);
    if (all->kernel)
        history = *history_locked(all->kernel);
    pthread_mutex_unlock(&ls_lock);
    all->repeat = history.captured;
    uint64_t allowance = history.follows_pointers ? ALLOWANCE : history.allowance;
    uint64_t size = choose_copies(all, &allowance), named = 0;
    for (size_t i = 0; i < all->count; i++)
        named += all->copies[i].named ? all->copies[i].size : 0;
    size = size * (all->kernel ? 2 : 1) + all->capacity * sizeof *all->copies + OVERHEAD;
    if ((all->repeat && !ls_capture_worth_trying(named)) || !ls_capture_reserve(size))
        return LS_OVER_BUDGET;
    all->reserved = size;
    if (all->kernel) {
        pthread_mutex_lock(&ls_lock);
        struct kernel_history *kept = history_locked(all->kernel);
        kept->captured = true;
        kept->allowance = allowance;
        pthread_mutex_unlock(&ls_lock);
    }
    return NULL;
}

bool ls_snapshots_stage(struct ls_snapshots *all) {
    return (all->staging = ls_staging_new(all));
}

void ls_snapshots_drop(struct ls_snapshots *all, struct ls_copy *copy) {
    copy->wanted = false;
    all->incomplete |= copy->named;
    if (all->staging)
        ls_staging_drop(all->staging, copy);
}

struct reached {
    struct ls_copy *first, *last;
    size_t count;
};

static void reach(struct reached *reached, struct ls_copy *copy) {
    if (!copy || !copy->wanted || copy->reached)
        return;
    copy->reached = true;
    *(reached->last ? &reached->last->next : &reached->first) = copy;
    reached->last = copy;
    reached->count++;
}

/* Lists the copies that are named, then those that aligned words in the inputs lead to. */
static struct reached list_reached(const struct ls_snapshots *all) {
    struct reached reached = {0};
    size_t wanted = 0;
    for (struct ls_copy *copy = all->copies; copy < all->copies + all->count; copy++) {
        copy->reached = false;
        copy->next = NULL;
        wanted += copy->wanted;
        if (copy->named)
            reach(&reached, copy);
    }
    for (struct ls_copy *from = reached.first; from && reached.count < wanted; from = from->next) {
        for (uint64_t at = 0; at + sizeof(uint64_t) <= from->size; at += sizeof(uint64_t)) {
            reach(&reached, pointed_to(all, from->before + at, 0));
            reach(&reached, pointed_to(all, from->before + at, 1));
        }
    }
    return reached;
}

static void log_snapshot(ls_id command, const struct ls_copy *copy, const char *when,
                         uint64_t ticks, const struct ls_contents *contents) {
    struct ls_metadata record = ls_metadata_begin("snapshot", command);
    ls_metadata_int(&record, "buffer", copy->buffer);
    ls_metadata_text(&record, "when", when);
    ls_metadata_int(&record, "offset", (int64_t)copy->offset);
    if (ticks)
        ls_metadata_int(&record, "ticks", (int64_t)ticks);
    if (contents)
        ls_metadata_chunks(&record, contents);
    ls_metadata_end(&record);
}

/* `batch` has room for two for each copy. NULL, or why they were left out. */
static const char *store_copies(const struct ls_snapshots *all, const struct ls_copy *first,
                                bool ended, struct ls_contents *batch) {
    size_t parts = 0, part = 0;
    for (const struct ls_copy *copy = first; copy; copy = copy->next) {
        if (all->kernel)
            batch[parts++] = (struct ls_contents){copy->before, copy->size, NULL};
        if (ended)
            batch[parts++] = (struct ls_contents){copy->after, copy->size, NULL};
    }
    const char *skipped = ls_chunks_store(batch, parts, !all->repeat);
    for (const struct ls_copy *copy = first; !skipped && copy; copy = copy->next) {
        if (all->kernel)
            log_snapshot(all->command, copy, "before", copy->began, &batch[part++]);
        if (ended)
            log_snapshot(all->command, copy, copy->is_end ? "end" : "after", copy->ended,
                         &batch[part++]);
    }
    for (size_t i = 0; i < parts; i++)
        free(batch[i].places);
    return skipped;
}

/* The last record of a launch: a reader that lacks it does not trust the others. */
static void log_outcome(const struct ls_snapshots *all, const char *skipped) {
    struct ls_metadata record = ls_metadata_begin("capture", all->command);
    ls_metadata_text(&record, "skipped", skipped);
    ls_metadata_int(&record, "stored", 1);
    ls_metadata_int(&record, "budget", (int64_t)(ls_capture_budget() & INT64_MAX));
    ls_metadata_end(&record);
}

void ls_snapshots_store(struct ls_snapshots *all, bool ended) {
    struct reached reached = list_reached(all);
    struct ls_contents *batch = calloc(2 * reached.count + 1, sizeof *batch);
    const char *skipped = all->incomplete ? "copy-refused" : "no-staging-memory";
    if (batch && !all->incomplete)
        skipped = store_copies(all, reached.first, ended, batch);
    free(batch);
    if (!all->kernel) {
        if (skipped)
            ls_log_transfer_over_budget(all->command);
        return;
    }
    log_outcome(all, skipped);
    pthread_mutex_lock(&ls_lock);
    history_locked(all->kernel)->follows_pointers |= reached.last && !reached.last->named;
    pthread_mutex_unlock(&ls_lock);
}

void ls_snapshots_free(struct ls_snapshots *all) {
    if (all->staging)
        ls_staging_free(all->staging);
    ls_capture_release(all->reserved);
    free(all->copies);
}

void ls_log_transfer_over_budget(ls_id command) {
    ls_log_snapshot(command, 0, "end", 0, NULL, 0);
}

void ls_log_snapshot(ls_id command, ls_id buffer, const char *when, uint64_t offset,
                     const void *data, size_t size) {
    struct ls_contents contents = {data, size, NULL};
    bool kept = data && !ls_chunks_store(&contents, 1, false);
    struct ls_copy copy = {.buffer = buffer, .offset = offset};
    log_snapshot(command, &copy, when, 0, kept ? &contents : NULL);
    free(contents.places);
}
