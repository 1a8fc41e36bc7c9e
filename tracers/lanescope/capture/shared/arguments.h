/* The arguments of a launch, whether or not it is captured. reader/arguments.py reads them. */
#ifndef LANESCOPE_ARGUMENTS_H
#define LANESCOPE_ARGUMENTS_H

#include "log.h"

/* As ArgumentKind in trace/kernels.py. */
enum ls_given_kind {
    LS_GIVEN_UNKNOWN,
    LS_GIVEN_VALUE,   /* `size` bytes at `value` */
    LS_GIVEN_MEMORY,  /* `offset` bytes into `buffer` */
    LS_GIVEN_LOCAL,   /* `size` bytes of local memory, or a null pointer that was given so */
    LS_GIVEN_POINTER, /* as a value: an address outside every known allocation */
};

struct ls_given {
    enum ls_given_kind kind;
    ls_id buffer;
    uint64_t offset, size;
    const void *value;
    ls_id image;     /* that the memory is. With the next, for a capture alone. */
    bool is_sampler; /* the value stands for one */
};

/* Takes one for each parameter. A launch that is `like` an earlier one needs none. */
void ls_log_given(ls_id command, const struct ls_given *arguments, size_t count);
uint64_t ls_hash_given(const struct ls_given *arguments, size_t count);

#endif
