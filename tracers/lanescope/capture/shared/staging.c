#define _GNU_SOURCE
#include "staging.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { ALIGNMENT = 64, LEAST_SIZE = 16 << 10, MOST_SPARE = 32 << 20 };

struct inputs {
    uint32_t copied, count;
    ls_id command, unused;
    struct entry {
        ls_id buffer; /* 0 if it was not copied after all */
        uint32_t named;
        uint64_t offset, size, place;
    } entries[];
};

struct ls_staging {
    struct inputs *inputs; /* NULL for a transfer */
    char *outputs;
    size_t size; /* of each */
    char *path;  /* NULL if the inputs are in plain memory */
    pid_t owner; /* a forked child shares the file, and must not use it */
    struct ls_staging *next;
};

/* Kept for later kernels, under ls_lock: removing a file can take longer than a small launch. */
static struct ls_staging *spares;
static size_t spare_bytes;

static size_t aligned(size_t size) {
    return (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}

static void *map(size_t size, int fd) {
    int flags = fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED;
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, fd, 0);
    if (memory == MAP_FAILED)
        return NULL;
    madvise(memory, size, MADV_HUGEPAGE); /* faults cost more than the copy does */
    return memory;
}

/* The blocks are reserved first: a store to a mapped hole on a full disk would raise SIGBUS. */
static void *map_file(struct ls_staging *staging) {
    char *path;
    if (!ls_file_size_allowed(staging->size) ||
        asprintf(&path, "%s/inputs-XXXXXX", ls_log_dir()) < 0)
        return NULL;
    int fd = mkostemp(path, O_CLOEXEC);
    bool room = fd >= 0 && posix_fallocate(fd, 0, (off_t)staging->size) == 0;
    void *memory = room ? map(staging->size, fd) : NULL;
    if (fd >= 0)
        close(fd);
    if (fd >= 0 && !memory)
        unlink(path);
    if (memory)
        staging->path = path;
    else
        free(path);
    return memory;
}

static void place_copies(struct ls_staging *staging, struct ls_snapshots *all, size_t place) {
    for (struct ls_copy *copy = all->copies; copy < all->copies + all->count; copy++) {
        if (!copy->wanted)
            continue;
        copy->after = staging->outputs + place;
        if (staging->inputs) {
            copy->before = (char *)staging->inputs + place;
            staging->inputs->entries[staging->inputs->count++] =
                (struct entry){copy->buffer, copy->named, copy->offset, copy->size, place};
        }
        place += aligned(copy->size);
    }
}

static void log_inputs(ls_id command, const char *path) {
    struct ls_metadata record = ls_metadata_begin("capture", command);
    ls_metadata_text(&record, "inputs", strrchr(path, '/') + 1);
    ls_metadata_end(&record);
}

static struct ls_staging *take_spare(size_t size) {
    pid_t process = getpid();
    pthread_mutex_lock(&ls_lock);
    struct ls_staging **link = &spares;
    while (*link && ((*link)->size < size || (*link)->size > 2 * size || (*link)->owner != process))
        link = &(*link)->next;
    struct ls_staging *spare = *link;
    if (spare) {
        *link = spare->next;
        spare_bytes -= spare->size;
    }
    pthread_mutex_unlock(&ls_lock);
    return spare;
}

static bool keep_spare(struct ls_staging *staging) {
    pthread_mutex_lock(&ls_lock);
    bool kept = staging->path && staging->outputs && spare_bytes + staging->size <= MOST_SPARE;
    if (kept) {
        staging->next = spares;
        spares = staging;
        spare_bytes += staging->size;
    }
    pthread_mutex_unlock(&ls_lock);
    return kept;
}

static struct ls_staging *make_staging(size_t size, bool with_inputs) {
    struct ls_staging *staging = malloc(sizeof *staging);
    if (!staging)
        return NULL;
    int saved_errno = errno;
    *staging = (struct ls_staging){.outputs = map(size, -1), .size = size, .owner = getpid()};
    if (with_inputs && !(staging->inputs = map_file(staging)))
        staging->inputs = map(size, -1);
    errno = saved_errno;
    if (staging->outputs && (staging->inputs || !with_inputs))
        return staging;
    ls_staging_free(staging);
    return NULL;
}

struct ls_staging *ls_staging_new(struct ls_snapshots *all) {
    size_t table = sizeof(struct inputs), size = 0;
    for (size_t i = 0; i < all->count; i++) {
        table += all->copies[i].wanted ? sizeof(struct entry) : 0;
        size += all->copies[i].wanted ? aligned(all->copies[i].size) : 0;
    }
    size += aligned(table);
    size = size > LEAST_SIZE ? size : LEAST_SIZE;
    struct ls_staging *staging = all->kernel ? take_spare(size) : NULL;
    if (!staging && !(staging = make_staging(size, all->kernel)))
        return NULL;
    if (staging->inputs)
        *staging->inputs = (struct inputs){.command = all->command};
    place_copies(staging, all, aligned(table));
    if (staging->path) {
        all->inputs_copied = &staging->inputs->copied;
        log_inputs(all->command, staging->path);
    }
    return staging;
}

void ls_staging_drop(struct ls_staging *staging, const struct ls_copy *copy) {
    struct inputs *inputs = staging->inputs;
    for (uint32_t i = 0; inputs && i < inputs->count; i++)
        if ((char *)inputs + inputs->entries[i].place == copy->before)
            inputs->entries[i].buffer = 0;
}

void ls_staging_free(struct ls_staging *staging) {
    if (keep_spare(staging))
        return;
    int saved_errno = errno;
    if (staging->path)
        unlink(staging->path);
    if (staging->inputs)
        munmap(staging->inputs, staging->size);
    if (staging->outputs)
        munmap(staging->outputs, staging->size);
    free(staging->path);
    free(staging);
    errno = saved_errno;
}
