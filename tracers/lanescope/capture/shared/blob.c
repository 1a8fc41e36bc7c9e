#define _GNU_SOURCE
#include "blob.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "capturing.h"
#include "map.h"

/* Under a temporary name first, so that a blob that exists is whole. */
static bool write_file(const char *path, const char *data, size_t size) {
    char temporary[PATH_MAX];
    snprintf(temporary, sizeof temporary, "%s/partial-XXXXXX", ls_log_dir());
    int fd = ls_file_size_allowed(size) ? mkostemp(temporary, O_CLOEXEC) : -1;
    if (fd < 0)
        return false;
    size_t done = 0;
    while (done < size) {
        ssize_t count = write(fd, data + done, size - done);
        if (count > 0)
            done += (size_t)count;
        else if (errno != EINTR)
            break;
    }
    bool whole = close(fd) == 0 && done == size && rename(temporary, path) == 0;
    if (!whole)
        unlink(temporary);
    return whole;
}

static bool store(struct ls_metadata *record, const char *key, const void *data, size_t size,
                  bool budgeted) {
    int saved_errno = errno;
    struct ls_hash hash = ls_hash(data, size);
    char name[33], path[PATH_MAX];
    snprintf(name, sizeof name, "%016" PRIx64 "%016" PRIx64, hash.high, hash.low);
    snprintf(path, sizeof path, "%s/%s.blob", ls_log_dir(), name);
    bool kept = access(path, F_OK) == 0;
    if (!kept && (!budgeted || ls_capture_charge(size))) {
        kept = write_file(path, data, size);
        if (!kept)
            ls_problem("blob-not-written");
    }
    if (kept)
        ls_metadata_text(record, key, name);
    errno = saved_errno;
    return kept;
}

bool ls_metadata_code(struct ls_metadata *record, const char *key, const void *data, size_t size) {
    return store(record, key, data, size, false);
}

bool ls_metadata_data(struct ls_metadata *record, const char *key, const void *data, size_t size) {
    return store(record, key, data, size, true);
}

void ls_log_snapshot(ls_id command, ls_id buffer, const char *when, uint64_t offset,
                     const void *data, size_t size) {
    struct ls_metadata record = ls_metadata_begin("snapshot", command);
    ls_metadata_int(&record, "buffer", buffer);
    ls_metadata_text(&record, "when", when);
    ls_metadata_int(&record, "offset", (int64_t)offset);
    if (data)
        ls_metadata_data(&record, "blob", data, size);
    ls_metadata_end(&record);
}
