/* Threads and locks that must not disturb the program around them. */
#ifndef LANESCOPE_THREAD_H
#define LANESCOPE_THREAD_H

#include <pthread.h>
#include <stdbool.h>
#include <time.h>

/* Starts a thread that takes none of the program's signals. */
bool ls_thread_start(pthread_t *thread, void *(*run)(void *));
/* For pthread's timed calls. */
struct timespec ls_deadline(int from_now_ms);
/* For a lock whose holder may never let go: losing stamps is better than hanging the program. */
bool ls_lock_within(pthread_mutex_t *lock, int limit_ms);

#endif
