/* Metadata: the log's rare records, each a flat JSON object of a kind and an id.
 *
 * Keys may be left out. A later record of the same kind and id adds to the earlier one, except for
 * the kinds marked "many".
 *
 *   tracer     0        program (the process's name), executable (its path)
 *   stack      its own  frames (bytes: their ids, native and then Python's, innermost first)
 *   frame      its own  module and address (in its file); or Python's file and function (bytes, in
 *                       UTF-32) and line
 *   module     its own  path, modified_ns
 *   name       its own  text
 *   device     its own  name, vendor, driver, platform, is_cpu, units, units_per_core,
 *                       subgroup_size, max_group_size, local_bytes, ticks_per_second (1e9),
 *                       timer_bits (64; of ls_log_clock), stamp_bits (64), identity (bytes; tells
 *                       apart devices of one name, and is not kept), version, extensions and
 *                       features (separated by spaces), library (the driver's path; not kept)
 *   engine     device   many: ordinal, count, compute
 *   queue      its own  device, in_order, ordinal, index, immediate, synchronous, offloads_copies
 *   buffer     its own  size, kind ("buffer", "image", "pointer"), host_visible (the host can write
 *                       it unseen), initialised (it was created with contents), host_address
 *                       (where they were), address (a pointer's own), variable and
 *                       program (if it is a program-scope variable)
 *   image      its own  buffer, offset, kind (the API's number), texel_bytes (0 if it is not just
 *                       rows), width, rows, slices, row_pitch; OpenCL's order and type, or Level
 *                       Zero's format (bytes) and srgb
 *   program    its own  source, spirv or binary (a blob); options; log; rebuilds (the program
 *                       whose code it has); linked (program ids, separated by spaces); device
 *                       (that it was built for); loaded_by (the libraries that were on the stack
 *                       when a binary was loaded)
 *   binary     program  many: hash (bytes), of a binary that it was made from or that it gave out
 *   header     program  many: name; source (a blob), path and includer (a path), or program
 *   constant   program  many: index, value (bytes); a specialisation constant
 *   kernel     its own  name, program, device, registers, local_bytes, private_bytes, subgroup_size
 *   parameter  kernel   many: index, name, type_name; space, access and qualifiers, as
 *                       clGetKernelArgInfo gives them
 *   capture    command  skipped (a tag of evidence/refusals.py); without it, it was captured;
 *                       inputs (a file: staging.h); stored (its snapshots are all logged); budget
 *   argument   command  many: index, and the fields of ls_argument
 *   snapshot   command  many: buffer, when ("before", "after"), offset, ticks (when the first
 *                       copy began, or the second ended); size, store and chunks (chunks.h) if it
 *                       was stored. A write or an unmap logs its data as "after", as command 0
 *                       does the data that a buffer was made with. A transfer's end in plain host
 *                       memory is "host", and one in a host-visible buffer "end".
 *   box        command  many: written, and the fields of ls_box
 *   pattern    command  value (bytes); of a fill
 *   colour     command  image, value (bytes); of an image's fill
 *   mapping    command  of a map: buffer, offset, size, writable; unmap (the command that ends it)
 *   upload     command  changed_before (a call that waits; see uploads.h)
 *   untraced   0        many: name, of a function that could submit work unseen
 *   problem    0        many: kind, a tag of evidence/problems.py; equal ones are counted
 */
#ifndef LANESCOPE_METADATA_H
#define LANESCOPE_METADATA_H

#include "log.h"

struct ls_metadata {
    char *text;
    size_t size, capacity;
    bool failed;
};

struct ls_metadata ls_metadata_begin(const char *kind, ls_id id);
void ls_metadata_int(struct ls_metadata *record, const char *key, int64_t value);
/* Any bytes up to a NUL. NULL leaves the key out. */
void ls_metadata_text(struct ls_metadata *record, const char *key, const char *value);
void ls_metadata_bytes(struct ls_metadata *record, const char *key, const void *value, size_t size);
void ls_metadata_end(struct ls_metadata *record);

/* The same id for the same text. */
ls_id ls_name(const char *text);

/* ls_name for a string that is constant at its place of use, without the look-up. */
#define LS_NAME(text)                                                            \
    __extension__({                                                              \
        static ls_id cached_;                                                    \
        ls_id name_ = __atomic_load_n(&cached_, __ATOMIC_ACQUIRE);               \
        if (!name_)                                                              \
            __atomic_store_n(&cached_, name_ = ls_name(text), __ATOMIC_RELEASE); \
        name_;                                                                   \
    })

/* Of a captured launch. */
struct ls_argument {
    const char *kind; /* "value", "sampler", "buffer", "local", or what cannot be replayed */
    void *value;      /* a value's bytes, or NULL */
    ls_id buffer;     /* with `offset`, where it points; or 0 */
    uint64_t offset;
    uint64_t size; /* of a value, or of local memory */
    ls_id image;   /* that lies there, or 0 */
};

/* The metadata that both tracers log in the same way. */
void ls_log_tracer(void); /* once, at start-up */
/* SVM or USM. */
void ls_log_pointer(ls_id buffer, const void *address, uint64_t size, bool host_visible);
void ls_log_constant(ls_id program, uint32_t index, const void *value, size_t size);
/* Call it with a binary that a program gives out, and with one that a program is made from. */
void ls_log_binary(ls_id program, const void *binary, size_t size);
void ls_log_binary_loaded(ls_id program, const void *binary, size_t size);
void ls_log_capture(ls_id command, const char *skipped); /* NULL, or why it was left out */
void ls_log_argument(ls_id command, uint32_t index, struct ls_argument argument);
void ls_log_pattern(ls_id command, const void *pattern, size_t size);
void ls_log_untraced(const char *function);
/* Tells the user of something that the tracer could not do. */
void ls_problem(const char *kind);

#endif
