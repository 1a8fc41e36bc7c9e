/* Which launches `record --capture` asks for, and how much of their memory may be kept.
 *
 *   LANESCOPE_CAPTURE              globs of kernel names, one to a line
 *   LANESCOPE_CAPTURE_OCCURRENCES  which launches of each name, from 1, as "1-3,7-7"; else all
 *   LANESCOPE_CAPTURE_BUDGET       bytes of buffer contents that a process may store
 */
#ifndef LANESCOPE_CAPTURING_H
#define LANESCOPE_CAPTURING_H

#include "metadata.h"

#define LS_OVER_BUDGET "over-capture-budget"

bool ls_capturing(void);
/* Whether any launch of the kernel may be chosen. */
bool ls_capture_names(const char *kernel_name);
/* Counts a launch of the kernel, and says whether the user chose it. */
bool ls_capture_wanted(const char *kernel_name);
/* Whether to keep an upload's data. Half of the budget is saved for the kernels. */
bool ls_capture_transfer_fits(uint64_t size);
/* Asks for space for copies in flight. On true, call ls_capture_release once they are stored. */
bool ls_capture_reserve(uint64_t size);
void ls_capture_release(uint64_t size);
/* Takes contents that are about to be stored out of the budget, if they fit. */
bool ls_capture_charge(uint64_t size);

#endif
