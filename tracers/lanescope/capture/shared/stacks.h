/* Call stacks. Each distinct one is logged once, and reader/stacks.py finds its names and lines. */
#ifndef LANESCOPE_STACKS_H
#define LANESCOPE_STACKS_H

#include "log.h"

enum { LS_DEEPEST = 256 }; /* of native frames, and of Python's; the innermost are kept */

/* Once, after the log's own handlers of fork are registered. $LANESCOPE_STACKS=0 turns them off. */
void ls_stacks_start(void);
/* The calling thread's "stack" record, or 0. Not to be called with ls_lock held. */
ls_id ls_stack(void);

/* Guards the state of both files below. Its holder waits for no lock but ls_lock and the dynamic
 * linker's list of modules, so it may be taken under any other. */
extern pthread_mutex_t ls_stacks_lock;

/* These give "frame" records, innermost first, and return how many. */
size_t ls_native_frames(ls_id frames[LS_DEEPEST]);
size_t ls_python_frames(ls_id frames[LS_DEEPEST]);
void ls_python_find(void);

#endif
