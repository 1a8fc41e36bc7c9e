/* The ranges that a program marks for profilers. Each is logged as a call when it ends. */
#ifndef LANESCOPE_RANGES_H
#define LANESCOPE_RANGES_H

#include "metadata.h"

#define EXPORT __attribute__((visibility("default")))

/* Nested ranges. Each thread has a stack of them in each domain. Both give the range's depth from
 * 0, and the second -1 if none was open. */
int range_push(const void *domain, ls_id name);
int range_pop(const void *domain);

/* Ranges that may overlap, and end on another thread. A key is not 0. */
void range_start(uint64_t key, ls_id name);
void range_end(uint64_t key);

ls_id range_name(const char *text); /* which may be NULL */

#endif
