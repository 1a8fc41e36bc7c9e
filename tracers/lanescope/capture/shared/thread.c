#define _GNU_SOURCE
#include "thread.h"

#include <signal.h>

bool ls_thread_start(pthread_t *thread, void *(*run)(void *)) {
    sigset_t all, earlier;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &earlier);
    bool started = pthread_create(thread, NULL, run, NULL) == 0;
    pthread_sigmask(SIG_SETMASK, &earlier, NULL);
    if (started)
        pthread_setname_np(*thread, "lanescope");
    return started;
}

struct timespec ls_deadline(int from_now_ms) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    long long ns = now.tv_nsec + from_now_ms * 1000000LL;
    return (struct timespec){.tv_sec = now.tv_sec + ns / 1000000000, .tv_nsec = ns % 1000000000};
}

bool ls_lock_within(pthread_mutex_t *lock, int limit_ms) {
    if (pthread_mutex_trylock(lock) == 0) /* spares reading the clock */
        return true;
    struct timespec deadline = ls_deadline(limit_ms);
    return pthread_mutex_timedlock(lock, &deadline) == 0;
}
