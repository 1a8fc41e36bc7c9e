/* Code and buffer contents, stored once each as files beside the log, and what --capture asks for.
 *
 *   LANESCOPE_CAPTURE              globs of kernel names, one to a line
 *   LANESCOPE_CAPTURE_OCCURRENCES  which launches of each name, from 1, as "1-3,7-7"; else all
 *   LANESCOPE_CAPTURE_BUDGET       bytes of buffer contents that a process may store
 */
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

bool ls_capturing(void);
/* Whether any launch of the kernel may be chosen. */
bool ls_capture_names(const char *kernel_name);
/* Counts a launch of the kernel, and says whether the user chose it. */
bool ls_capture_wanted(const char *kernel_name);
/* Whether to keep an upload's data. Half of the budget is saved for the kernels. */
bool ls_capture_transfer_fits(uint64_t size);
/* Asks for room for copies in flight. On true, call ls_capture_release once they are stored. */
bool ls_capture_reserve(uint64_t size);
void ls_capture_release(uint64_t size);
/* Logs a "capture" fact: NULL for a captured command, or why it was left out. */
void ls_log_capture(ls_id command, const char *skipped);

#define LS_OVER_BUDGET "it did not fit the size budget"

#endif
