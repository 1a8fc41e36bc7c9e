/* Facts: the log's rare records, each a flat JSON object of a kind and an id.
 *
 * Keys may be left out. A later fact of the same kind and id adds to the earlier one, except for
 * the kinds marked "many".
 *
 *   tracer     0        program (the process's name), loader (its path); log one at start-up
 *   device     its own  name, vendor, driver, platform, version, type ("gpu", "cpu", ...), units,
 *                       subgroup_size, max_group_size, local_bytes, global_bytes, clock_mhz,
 *                       ticks_per_second (1e9), timer_bits (64; of ls_log_clock), stamp_bits (64),
 *                       identity (bytes; tells apart devices of one name, and is not kept)
 *   engine     device   many: ordinal, count, compute, copy
 *   queue      its own  device, in_order, ordinal, index, immediate, synchronous
 *   buffer     its own  size, kind ("buffer", "image", "device", "host", "shared"), access (what
 *                       kernels may do: ls_access), host_visible (the host can write it unseen),
 *                       initialised (it was created with contents), host_address (where they
 *                       were), initial (a blob)
 *   program    its own  source, spirv or binary (a blob); options; log; rebuilds (the program
 *                       whose code it has); linked (program ids, separated by spaces)
 *   header     program  many: name; source (a blob), path and includer (a path), or program
 *   constant   program  many: index, value (bytes); a specialisation constant
 *   kernel     its own  name, program, device, registers, local_bytes, private_bytes, spill_bytes,
 *                       subgroup_size, max_group_size
 *   parameter  kernel   many: index, name, type, read_only
 *   capture    command  skipped (why it was left out); without that key, it was captured
 *   argument   command  many: index, kind ("value", "buffer", "local", "null", or what cannot be
 *                       replayed, such as "image"), value (bytes), buffer, offset, size
 *   snapshot   command  many: buffer, when ("before", "after"), offset, blob (left out if it was
 *                       not stored). A write or an unmap logs its data as "after".
 *   pattern    command  value (bytes); of a fill
 *   untraced   0        many: name, of a function that could submit work unseen
 *   problem    0        many: message; equal messages are counted
 */
#ifndef LANESCOPE_FACT_H
#define LANESCOPE_FACT_H

#include "log.h"

struct ls_fact {
    char *text;
    size_t size, capacity;
    bool failed;
};

struct ls_fact ls_fact_begin(const char *kind, ls_id id);
void ls_fact_int(struct ls_fact *fact, const char *key, int64_t value);
/* Any bytes up to a NUL. NULL leaves the key out. */
void ls_fact_text(struct ls_fact *fact, const char *key, const char *value);
void ls_fact_bytes(struct ls_fact *fact, const char *key, const void *value, size_t size);
void ls_fact_end(struct ls_fact *fact);

/* Tells the user of something that the tracer could not do. */
void ls_problem(const char *message);

#endif
