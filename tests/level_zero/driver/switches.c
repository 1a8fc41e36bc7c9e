/* The switches, the device's timer, and the log. `with-driver --help` describes them. */
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "driver.h"

Switches switches;
static bool understood = true;
static int log_file = -1;

static int64_t number(const char *name, int64_t usual, int64_t least, int64_t most) {
    const char *text = getenv(name);
    if (!text || !*text)
        return usual;
    char *end;
    int64_t value = strtoll(text, &end, 10);
    if (!*end && value >= least && value <= most)
        return value;
    fprintf(stderr, "test driver: %s must be a number from %ld to %ld\n", name, least, most);
    understood = false;
    return usual;
}

static void read_quirks(void) {
    const struct {
        const char *name;
        bool *on;
    } quirks[] = {
        {"host-scope-serialises", &switches.host_scope_serialises},
        {"stuck-timer", &switches.stuck_timer},
        {"early-stamps", &switches.early_stamps},
        {"long-fills", &switches.long_fills},
        {"no-stamps", &switches.no_stamps},
        {"no-clock-pairs", &switches.no_clock_pairs},
        {"no-timestamp-pools", &switches.no_timestamp_pools},
    };
    const char *text = getenv("ZE_TEST_QUIRKS");
    char *words = strdup(text ? text : ""), *rest;
    for (char *word = strtok_r(words, ",", &rest); word; word = strtok_r(NULL, ",", &rest)) {
        size_t i = 0;
        while (i < LENGTH(quirks) && strcmp(word, quirks[i].name))
            i++;
        if (i < LENGTH(quirks)) {
            *quirks[i].on = true;
        } else {
            fprintf(stderr, "test driver: ZE_TEST_QUIRKS has no quirk called %s\n", word);
            understood = false;
        }
    }
    free(words);
}

bool switches_read(void) {
    switches.engines[COMPUTE_ORDINAL] = number("ZE_TEST_ENGINES", 2, 1, MOST_ENGINES);
    switches.engines[COPY_ORDINAL] = number("ZE_TEST_COPY_ENGINES", 1, 0, MOST_ENGINES);
    switches.kernel_bits = number("ZE_TEST_TIMER_BITS", 32, 16, 64);
    switches.global_bits = switches.kernel_bits < 36 ? 36 : switches.kernel_bits;
    switches.hertz = number("ZE_TEST_TIMER_HZ", 19200000, 1000000, 10000000000);
    switches.wrap_ms = number("ZE_TEST_WRAP_MS", 100000, 0, 100000);
    switches.drift_ppm = number("ZE_TEST_DRIFT_PPM", 0, -100000, 100000);
    switches.short_copy = number("ZE_TEST_SHORT_COPY", 0, 0, INT64_MAX);
    read_quirks();
    const char *path = getenv("ZE_TEST_LOG");
    if (path && *path) {
        log_file = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
        if (log_file < 0)
            perror("test driver: ZE_TEST_LOG");
        understood &= log_file >= 0;
    }
    return understood;
}

int64_t host_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_RAW, &now);
    return now.tv_sec * 1000000000ll + now.tv_nsec;
}

/* The timer starts when it is first read, ZE_TEST_WRAP_MS below the wrap at every width. */
uint64_t timer_at(int64_t host_ns, uint32_t bits) {
    static _Atomic int64_t first_ns;
    int64_t unset = 0;
    atomic_compare_exchange_strong(&first_ns, &unset, host_ns);
    if (switches.stuck_timer)
        return 0;
    __int128 ns = host_ns - first_ns - switches.wrap_ms * 1000000;
    uint64_t ticks = ns * switches.hertz * (1000000 + switches.drift_ppm) / 1000000000000000;
    return ticks & UINT64_MAX >> (64 - bits);
}

void log_line(const char *format, ...) {
    if (log_file < 0)
        return;
    char *fields;
    va_list values;
    va_start(values, format);
    int length = vasprintf(&fields, format, values);
    va_end(values);
    if (length < 0)
        return;
    dprintf(log_file, "{\"pid\": %d, %s}\n", getpid(), fields);
    free(fields);
}

ze_result_t misuse(const char *what) {
    log_line("\"op\": \"misuse\", \"name\": \"%s\"", what);
    return FAILED(INVALID_ARGUMENT);
}
