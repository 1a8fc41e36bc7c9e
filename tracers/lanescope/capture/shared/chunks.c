#define _GNU_SOURCE
#include "chunks.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "capturing.h"
#include "map.h"

enum { SAMPLE_BYTES = 2048, FASTEST = 1 };

struct chunk {
    struct ls_hash hash;
    uint64_t place;
    struct chunk *earlier;
};

static pthread_once_t once = PTHREAD_ONCE_INIT;
/* zlib's compress2. Its library is nearly everywhere, but its header is not. */
static int (*deflate_into)(void *to, unsigned long *room, const void *from, unsigned long size,
                           int level);

static pthread_mutex_t store_lock = PTHREAD_MUTEX_INITIALIZER; /* taken before ls_lock */
static struct {
    char path[PATH_MAX];
    uint64_t size;
    bool failed;         /* to write the present batch */
    struct ls_map known; /* by hash */
    struct chunk *latest;
    struct {
        uint32_t size;
        char bytes[LS_CHUNK_BYTES];
    } record;
} store;

/* Another thread may have been storing, so nothing of the parent's is touched, even to free it. */
static void after_fork_in_child(void) {
    store_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    memset(&store, 0, sizeof store);
}

static void start(void) {
    void *zlib = dlopen("libz.so.1", RTLD_NOW | RTLD_LOCAL);
    deflate_into = zlib ? dlsym(zlib, "compress2") : NULL;
    pthread_atfork(NULL, NULL, after_fork_in_child);
}

/* Into the record, if that saves an eighth. */
static bool deflate_well(const char *data, size_t size) {
    unsigned long room = size - size / 8 - 1;
    if (!deflate_into || deflate_into(store.record.bytes, &room, data, size, FASTEST))
        return false;
    store.record.size = (uint32_t)room;
    return true;
}

/* Noise is the slowest to compress and gains nothing, so a sample is tried first. */
static void make_record(const char *data, size_t size) {
    bool promising = size < LS_CHUNK_BYTES || deflate_well(data + size / 2, SAMPLE_BYTES);
    if (!promising || !deflate_well(data, size)) {
        store.record.size = (uint32_t)size;
        memcpy(store.record.bytes, data, size);
    }
}

static bool append_record(int fd) {
    size_t size = sizeof store.record.size + store.record.size;
    bool written = ls_file_size_allowed(store.size + size) &&
                   pwrite(fd, &store.record, size, (off_t)store.size) == (ssize_t)size;
    if (written)
        store.size += size;
    store.failed = !written;
    return written;
}

/* `room` is what is left of the budget. */
static bool store_chunk(int fd, const char *data, size_t size, uint64_t *room, uint64_t *place) {
    struct ls_hash hash = ls_hash(data, size);
    struct chunk *chunk = ls_map_get(&store.known, hash.low | 1);
    if (chunk && chunk->hash.high == hash.high) {
        *place = chunk->place;
        return true;
    }
    make_record(data, size);
    *place = store.size;
    if (store.record.size > *room || !append_record(fd))
        return false;
    *room -= store.record.size;
    if ((chunk = malloc(sizeof *chunk))) {
        *chunk = (struct chunk){hash, *place, store.latest};
        store.latest = chunk;
        ls_map_put(&store.known, hash.low | 1, chunk);
    }
    return true;
}

static size_t chunk_count(const struct ls_contents *contents) {
    return (contents->size + LS_CHUNK_BYTES - 1) / LS_CHUNK_BYTES;
}

/* `like` has as many bytes and is already stored, or is NULL. */
static bool store_contents(int fd, struct ls_contents *contents, const struct ls_contents *like,
                           uint64_t *room) {
    if (!(contents->places = calloc(chunk_count(contents) + 1, sizeof *contents->places)))
        return false;
    for (size_t i = 0, at = 0; at < contents->size; i++, at += LS_CHUNK_BYTES) {
        size_t size = contents->size - at < LS_CHUNK_BYTES ? contents->size - at : LS_CHUNK_BYTES;
        if (like && memcmp(like->data + at, contents->data + at, size) == 0)
            contents->places[i] = like->places[i];
        else if (!store_chunk(fd, contents->data + at, size, room, &contents->places[i]))
            return false;
    }
    return true;
}

static void forget_from(uint64_t place) {
    while (store.latest && store.latest->place >= place) {
        struct chunk *chunk = store.latest;
        store.latest = chunk->earlier;
        ls_map_take(&store.known, chunk->hash.low | 1);
        free(chunk);
    }
    store.size = place;
}

/* No descriptor is kept between batches: programs close those that they do not know. */
static int open_store(void) {
    if (*store.path)
        return open(store.path, O_WRONLY | O_CLOEXEC);
    snprintf(store.path, sizeof store.path, "%s/chunks-XXXXXX", ls_log_dir());
    return mkostemp(store.path, O_CLOEXEC);
}

const char *ls_chunks_store(struct ls_contents *batch, size_t count, bool first_launch) {
    int saved_errno = errno;
    pthread_once(&once, start);
    pthread_mutex_lock(&store_lock);
    uint64_t began = store.size, offered = ls_capture_room(first_launch), room = offered;
    int fd = open_store();
    bool kept = fd >= 0;
    store.failed = !kept;
    for (size_t i = 0; kept && i < count; i++) {
        bool alike = i && batch[i - 1].size == batch[i].size;
        kept = store_contents(fd, &batch[i], alike ? &batch[i - 1] : NULL, &room);
    }
    if (fd >= 0)
        close(fd);
    if (store.failed)
        ls_problem("blob-not-written");
    const char *why = kept ? NULL : store.failed ? "not-written" : LS_OVER_BUDGET;
    if (kept) {
        ls_capture_charge(offered - room, first_launch);
    } else {
        forget_from(began);
        ls_capture_refused();
    }
    pthread_mutex_unlock(&store_lock);
    errno = saved_errno;
    return why;
}

void ls_metadata_chunks(struct ls_metadata *record, const struct ls_contents *contents) {
    ls_metadata_int(record, "size", (int64_t)contents->size);
    ls_metadata_text(record, "store", strrchr(store.path, '/') + 1);
    ls_metadata_bytes(record, "chunks", contents->places,
                      chunk_count(contents) * sizeof *contents->places);
}
