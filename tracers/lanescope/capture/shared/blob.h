/* Code and buffer contents, stored once each as files beside the log. */
#ifndef LANESCOPE_BLOB_H
#define LANESCOPE_BLOB_H

#include "metadata.h"

/* Stores code, which no budget limits, and names it under `key`. False if the disk refused. */
bool ls_metadata_code(struct ls_metadata *record, const char *key, const void *data, size_t size);
/* The same for buffer contents. False too if they are new and do not fit the budget. */
bool ls_metadata_data(struct ls_metadata *record, const char *key, const void *data, size_t size);
/* Logs a "snapshot" record. NULL data, like data over the budget, gives one without a blob. */
void ls_log_snapshot(ls_id command, ls_id buffer, const char *when, uint64_t offset,
                     const void *data, size_t size);

#endif
