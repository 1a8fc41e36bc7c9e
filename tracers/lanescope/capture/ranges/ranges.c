#include "ranges.h"

#include <stdlib.h>

#include "map.h"

struct range {
    struct range *outer;
    const void *domain;
    ls_id name;
    uint64_t start_ns;
};

static __thread struct range *innermost;
static struct ls_map started; /* under ls_lock */

ls_id range_name(const char *text) {
    return ls_name(text ? text : "range");
}

static struct range *range_new(const void *domain, ls_id name) {
    struct range *range = malloc(sizeof *range);
    if (range)
        *range = (struct range){innermost, domain, name, ls_now()};
    return range;
}

static void log_and_free(struct range *range) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, ls_log_tracer);
    struct ls_call call = ls_call_new(range->name, LS_CALL_OTHER); /* which takes no stack */
    call.kind = LS_CALL_RANGE;
    call.start_ns = range->start_ns;
    call.end_ns = ls_now();
    ls_log_call(&call);
    free(range);
}

static int count_open(const void *domain) {
    int count = 0;
    for (const struct range *range = innermost; range; range = range->outer)
        count += range->domain == domain;
    return count;
}

int range_push(const void *domain, ls_id name) {
    int depth = count_open(domain);
    innermost = range_new(domain, name) ?: innermost;
    return depth;
}

int range_pop(const void *domain) {
    struct range **link = &innermost;
    while (*link && (*link)->domain != domain)
        link = &(*link)->outer;
    struct range *range = *link;
    if (!range)
        return -1;
    *link = range->outer;
    log_and_free(range);
    return count_open(domain);
}

void range_start(uint64_t key, ls_id name) {
    struct range *range = range_new(NULL, name);
    pthread_mutex_lock(&ls_lock);
    free(ls_map_take(&started, key));
    if (range && !ls_map_put(&started, key, range))
        free(range);
    pthread_mutex_unlock(&ls_lock);
}

void range_end(uint64_t key) {
    pthread_mutex_lock(&ls_lock);
    struct range *range = key ? ls_map_take(&started, key) : NULL;
    pthread_mutex_unlock(&ls_lock);
    if (range)
        log_and_free(range);
}
