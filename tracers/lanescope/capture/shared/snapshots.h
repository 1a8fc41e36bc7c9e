/* The memory of one captured command: what to copy, where the device copies it, and storing it.
 *
 * A tracer starts from a zeroed `ls_snapshots` with its first two fields set, and then:
 *   1. adds every live SVM or USM allocation of the context, by rising address, and then any
 *      other memory that the command is given;
 *   2. names the allocations that the launch is given, as pointers, in values or in exec info;
 *   3. reserves, and logs the capture with the result;
 *   4. stages, or else points `before` and `after` at host memory of its own;
 *   5. has the device copy each `ls_copy` that is `wanted`, before and after the command;
 *   6. stores and frees, once the last copy has ended.
 *
 * Memory cannot be read when a launch is enqueued, so pointers in it cannot be followed then.
 * Allocations that were not named are copied in case, and stored only if a chain of words leads to
 * them from one that was. The program does not know that they are in use, so the tracer must put
 * off freeing them until the copies have ended.
 */
#ifndef LANESCOPE_SNAPSHOTS_H
#define LANESCOPE_SNAPSHOTS_H

#include "images.h"

struct ls_copy {
    ls_id buffer;
    uint64_t offset, size; /* within the buffer */
    uint64_t address;      /* of a whole allocation; 0 for anything else */
    bool named;            /* the command is known to be given it */
    bool wanted;           /* set by ls_snapshots_reserve */
    bool is_end;           /* of a transfer, in memory that the host can write unseen; no upload */
    char *before, *after;  /* a transfer has no `before` */
    uint64_t began, ended; /* the first copy's start and the second's end, in ticks; or 0 */
    bool reached;          /* with `next`, snapshots.c's list of those to store */
    struct ls_copy *next;
    struct {
        void *handle, *held;
        void *events[2];
        uint64_t offset;
        int kind;
        void *image; /* with `region`, what holds these bytes, if that is an image */
        struct ls_region region;
    } own; /* for the tracer */
};

struct ls_snapshots {
    ls_id command;
    ls_id kernel; /* the same for all launches of one kernel of one program; 0 for a transfer */
    struct ls_copy *copies;
    size_t count;
    /* After staging, where the device should put 4 bytes that are not all 0, between the last copy
     * before the kernel and the kernel. NULL if the inputs would not outlive the process. */
    uint32_t *inputs_copied;
    /* snapshots.c's */
    size_t capacity, allocations;
    uint64_t reserved;
    bool repeat, incomplete;
    struct ls_staging *staging;
};

void ls_snapshots_add(struct ls_snapshots *all, struct ls_copy copy);
/* The allocation that holds the address, or NULL. */
struct ls_copy *ls_snapshots_at(const struct ls_snapshots *all, uint64_t address);
/* Names the allocations that any 8 of these bytes point into, or just past. */
void ls_snapshots_name(struct ls_snapshots *all, const void *value, size_t size);
/* NULL, or why the command is left out, for ls_log_capture. */
const char *ls_snapshots_reserve(struct ls_snapshots *all);
/* Gives the copies room. A kernel's inputs go to a mapped file, which the reader takes if the
 * kernel hangs or ends the process. False if there is no memory. */
bool ls_snapshots_stage(struct ls_snapshots *all);
/* For a copy that the driver refused. */
void ls_snapshots_drop(struct ls_snapshots *all, struct ls_copy *copy);
/* Logs the contents; without `ended`, only the inputs. It may be called again for
 * another execution. */
void ls_snapshots_store(struct ls_snapshots *all, bool ended);
void ls_snapshots_free(struct ls_snapshots *all);

void ls_log_transfer_over_budget(ls_id command);
/* Logs a "snapshot" record. NULL data, like data over the budget, gives one without contents. */
void ls_log_snapshot(ls_id command, ls_id buffer, const char *when, uint64_t offset,
                     const void *data, size_t size);

#endif
