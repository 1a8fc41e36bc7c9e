#define _GNU_SOURCE
#include "blob.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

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

bool ls_metadata_code(struct ls_metadata *record, const char *key, const void *data, size_t size) {
    int saved_errno = errno;
    struct ls_hash hash = ls_hash(data, size);
    char name[33], path[PATH_MAX];
    snprintf(name, sizeof name, "%016" PRIx64 "%016" PRIx64, hash.high, hash.low);
    snprintf(path, sizeof path, "%s/%s.blob", ls_log_dir(), name);
    bool kept = access(path, F_OK) == 0;
    if (!kept) {
        kept = write_file(path, data, size);
        if (!kept)
            ls_problem("blob-not-written");
    }
    if (kept)
        ls_metadata_text(record, key, name);
    errno = saved_errno;
    return kept;
}
