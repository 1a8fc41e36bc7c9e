/* Which launches `record --capture` asks for, and how much of their memory may be kept.
 *
 *   LANESCOPE_CAPTURE              globs of kernel names, one to a line
 *   LANESCOPE_CAPTURE_OCCURRENCES  which launches of each kernel, from 1, as "1-3,7-7"; else all
 *   LANESCOPE_CAPTURE_BUDGET       bytes of buffer contents that a process may store
 */
#ifndef LANESCOPE_CAPTURING_H
#define LANESCOPE_CAPTURING_H

#include "metadata.h"

#define LS_OVER_BUDGET "over-capture-budget"

bool ls_capturing(void);
/* Whether any launch of the kernel may be chosen. */
bool ls_capture_names(const char *kernel_name);
/* Counts a launch of the kernel, and says whether the user chose it. `code` is a hash of its
 * program's code and options, which tells apart kernels of one name. */
bool ls_capture_wanted(const char *kernel_name, uint64_t code);
/* Whether to keep an upload's data. Half of the budget is saved for the kernels. */
bool ls_capture_transfer_fits(uint64_t size);
/* False for a repeat of this size once contents have been refused, and it might be too. */
bool ls_capture_worth_trying(uint64_t size);

/* Asks for space for copies in flight. On true, call ls_capture_release once they are stored. */
bool ls_capture_reserve(uint64_t size);
void ls_capture_release(uint64_t size);
/* Gives the device time to catch up while much is in flight, calling `collect` to store what has
 * ended. It gives up after a second without progress, so work that waits for the program cannot
 * deadlock it. */
void ls_capture_catch_up(void (*collect)(void *), void *data);

/* The budget, in compressed bytes: see chunks.h. */
uint64_t ls_capture_budget(void);
uint64_t ls_capture_room(bool first_launch);
void ls_capture_charge(uint64_t size, bool first_launch);
void ls_capture_refused(void);

#endif
