/* Code and buffer contents, stored once each as files beside the log. */
#ifndef LANESCOPE_BLOB_H
#define LANESCOPE_BLOB_H

#include "fact.h"

/* Stores code, which no budget limits, and names it under `key`. False if the disk refused. */
bool ls_fact_code(struct ls_fact *fact, const char *key, const void *data, size_t size);
/* The same for buffer contents. False too if they are new and do not fit the budget. */
bool ls_fact_data(struct ls_fact *fact, const char *key, const void *data, size_t size);
/* Logs a "snapshot" fact. NULL data, like data over the budget, gives one without a blob. */
void ls_log_snapshot(ls_id command, ls_id buffer, const char *when, uint64_t offset,
                     const void *data, size_t size);

#endif
