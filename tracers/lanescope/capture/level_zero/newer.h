/* What we use of Level Zero after specification 1.4, the oldest whose headers we compile with.
 * The names are our own, so that they do not clash with newer headers. */
#ifndef LANESCOPE_NEWER_H
#define LANESCOPE_NEWER_H

#include <level_zero/ze_api.h>

enum {
    QUEUE_FLAG_IN_ORDER = 1 << 1,
    QUEUE_FLAG_COPY_OFFLOAD = 1 << 2,
    LIST_FLAG_IN_ORDER = 1 << 3,
    POOL_FLAG_MAPPED_TIMESTAMP = 1 << 3,

    COUNTER_FLAG_IMMEDIATE = 1 << 0,
    COUNTER_FLAG_HOST_VISIBLE = 1 << 2,
    COUNTER_FLAG_IPC = 1 << 3,
    COUNTER_FLAG_TIMESTAMP = 1 << 4,
    COUNTER_FLAG_MAPPED_TIMESTAMP = 1 << 5,

    STYPE_KERNEL_MAX_GROUP_SIZE = 0x10013,
    STYPE_COUNTER_BASED_POOL = 0x20014,
    STYPE_PITCHED_IMAGE = 0x2001F,
    STYPE_COUNTER_BASED_EVENT = 0x2003A,
    STYPE_INTEL_COPY_OFFLOAD = 0x3001B,
};

/* The start of every descriptor and of every link in a pNext chain. */
typedef struct Chained {
    uint32_t stype;
    struct Chained *next;
} Chained;

/* ze_event_counter_based_desc_t, and Intel's zex_counter_based_event_desc_t before it. */
typedef struct {
    uint32_t stype;
    const void *next;
    uint32_t flags, signal, wait;
} CounterEventDesc;

/* How Intel's driver was asked to offload copies before there was a flag. */
typedef struct {
    Chained head;
    ze_bool_t enabled;
} CopyOffloadDesc;

/* ze_image_pitched_exp_desc_t: an image over USM. */
typedef struct {
    Chained head;
    void *start;
} PitchedImageDesc;

typedef struct {
    uint32_t x, y, z;
} GroupSize;

typedef void (*HostFunction)(void *data);

static inline void *find_chained(const void *next, uint32_t stype) {
    for (Chained *link = (Chained *)next; link; link = link->next)
        if (link->stype == stype)
            return link;
    return NULL;
}

#endif
