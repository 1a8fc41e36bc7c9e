/* Buffer contents, cut into chunks that are compressed and stored once each.
 *
 * A process appends them to one file beside its log. A chunk there is its length in 32 bits, then
 * a zlib stream, or its own bytes if that is no shorter. Its place in the file names it.
 *
 * Contents are stored in batches, each kept whole or not at all. The first launch of each kernel
 * has the whole budget to share with other first launches, even where repeats have spent it: the
 * reader then drops repeats. So the file may come to twice the budget.
 */
#ifndef LANESCOPE_CHUNKS_H
#define LANESCOPE_CHUNKS_H

#include "metadata.h"

enum { LS_CHUNK_BYTES = 64 << 10 }; /* as in trace/chunks.py */

struct ls_contents {
    const char *data;
    size_t size;
    uint64_t *places; /* of its chunks; the caller frees them */
};

/* NULL, or why nothing was stored: they do not fit the budget or the disk. Contents that follow
 * others of their size, as a buffer after a kernel does, are compared with those first. */
const char *ls_chunks_store(struct ls_contents *batch, size_t count, bool first_launch);
/* Adds "size", "store" and "chunks" for contents that were stored. */
void ls_metadata_chunks(struct ls_metadata *record, const struct ls_contents *contents);

#endif
