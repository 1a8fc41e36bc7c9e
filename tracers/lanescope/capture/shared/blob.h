/* Code, stored once each as a file beside the log. */
#ifndef LANESCOPE_BLOB_H
#define LANESCOPE_BLOB_H

#include "metadata.h"

/* Stores code, which no budget limits, and names it under `key`. False if the disk refused. */
bool ls_metadata_code(struct ls_metadata *record, const char *key, const void *data, size_t size);

#endif
