#define _GNU_SOURCE
#include "uploads.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/uio.h>
#include <unistd.h>

#include "capturing.h"
#include "map.h"

/* A new upload takes the place of the oldest. */
enum { WATCHED = 64, PIECE_BYTES = 1 << 16 };

struct upload {
    ls_id command; /* 0 in a free place */
    bool ended;
    const char *source;
    size_t size;
    uint64_t hash;
};

/* Under ls_lock. */
static struct upload uploads[WATCHED];
static unsigned submitted;

/* The program may have unmapped the source, so the kernel reads it for us. False if it cannot. */
static bool hash_source(const struct upload *upload, uint64_t *hash) {
    int saved = errno;
    char *piece = malloc(PIECE_BYTES);
    bool read = piece;
    *hash = 0;
    for (size_t done = 0; read && done < upload->size; done += PIECE_BYTES) {
        size_t size = upload->size - done < PIECE_BYTES ? upload->size - done : PIECE_BYTES;
        struct iovec to = {piece, size}, from = {(void *)(upload->source + done), size};
        read = process_vm_readv(getpid(), &to, 1, &from, 1, 0) == (ssize_t)size;
        if (read)
            *hash = *hash * 31 + ls_key_of(piece, size);
    }
    free(piece);
    errno = saved;
    return read;
}

static bool any_submitted(void) {
    return __atomic_load_n(&submitted, __ATOMIC_RELAXED);
}

void ls_upload_submitted(ls_id command, const void *source, size_t size) {
    struct upload upload = {.command = command, .source = source, .size = size};
    if (!ls_capturing() || !hash_source(&upload, &upload.hash))
        return;
    pthread_mutex_lock(&ls_lock);
    uploads[__atomic_fetch_add(&submitted, 1, __ATOMIC_RELAXED) % WATCHED] = upload;
    pthread_mutex_unlock(&ls_lock);
}

void ls_upload_ended(ls_id command) {
    if (!any_submitted())
        return;
    pthread_mutex_lock(&ls_lock);
    for (unsigned i = 0; i < WATCHED; i++)
        uploads[i].ended |= uploads[i].command == command;
    pthread_mutex_unlock(&ls_lock);
}

static void check(struct upload *place, ls_id wait) {
    pthread_mutex_lock(&ls_lock);
    struct upload upload = *place;
    pthread_mutex_unlock(&ls_lock);
    if (!upload.command)
        return;
    uint64_t hash;
    bool changed = !hash_source(&upload, &hash) || hash != upload.hash;
    if (changed) {
        struct ls_metadata record = ls_metadata_begin("upload", upload.command);
        ls_metadata_int(&record, "changed_before", wait);
        ls_metadata_end(&record);
    }
    pthread_mutex_lock(&ls_lock);
    if ((changed || upload.ended) && place->command == upload.command)
        place->command = 0;
    pthread_mutex_unlock(&ls_lock);
}

void ls_check_uploads(struct ls_call *wait) {
    if (!any_submitted())
        return;
    for (unsigned i = 0; i < WATCHED; i++)
        check(&uploads[i], wait->id);
    wait->start_ns = ls_now();
}
