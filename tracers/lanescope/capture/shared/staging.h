/* Host memory for the device to copy snapshots into.
 *
 * A kernel's inputs go to a mapped file beside the log, which its "capture" record names. They are
 * there before the kernel starts, and stay whatever it does to the process. Once they are stored,
 * the file is removed or used again. It begins with a flag that the device sets, its command and a
 * table. reader/snapshots.py mirrors the layout.
 */
#ifndef LANESCOPE_STAGING_H
#define LANESCOPE_STAGING_H

#include "snapshots.h"

/* Sets `before` and `after` in the copies that are wanted, and `inputs_copied`. NULL on failure. */
struct ls_staging *ls_staging_new(struct ls_snapshots *all);
void ls_staging_drop(struct ls_staging *staging, const struct ls_copy *copy);
void ls_staging_free(struct ls_staging *staging);

#endif
