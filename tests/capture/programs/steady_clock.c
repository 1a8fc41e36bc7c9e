/* Preloaded, it gives a program a time of day that nobody can set: Oclgrind stamps with that. */
#include <sys/time.h>
#include <time.h>

static long long origin_us;

static long long read_us(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000LL + now.tv_nsec / 1000;
}

__attribute__((constructor)) static void find_origin(void) {
    origin_us = read_us(CLOCK_REALTIME) - read_us(CLOCK_MONOTONIC_RAW);
}

int gettimeofday(struct timeval *now, void *zone) {
    (void)zone;
    long long us = origin_us + read_us(CLOCK_MONOTONIC_RAW);
    *now = (struct timeval){us / 1000000, us % 1000000};
    return 0;
}
