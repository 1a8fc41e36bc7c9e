// A core's life, its memory, and the tables that it gives.
#define _GNU_SOURCE
#include "memory.h"
#include "operations.h"

#include <stdlib.h>
#ifdef __linux__
#include <sys/mman.h>
#include <unistd.h>
#endif

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "a kernel's memory is little-endian");

enum { ALIGNMENT = 64, HUGE_BYTES = 4 << 20 };

// Both what was allocated, and where in that the aligned memory starts.
typedef struct {
    void *block, *memory;
} Owned;

void stop(Core *core, Status status) {
    core->final = status;
    longjmp(core->escape, 1);
}

// Faulting small pages in would take longer than filling them does.
static void prefer_huge_pages(void *memory, u64 bytes) {
#ifdef MADV_HUGEPAGE
    if (bytes >= HUGE_BYTES) {
        uintptr_t into_page = (uintptr_t)memory % (uintptr_t)sysconf(_SC_PAGESIZE);
        madvise((u8 *)memory - into_page, bytes + into_page, MADV_HUGEPAGE);
    }
#endif
}

void grow(Core *core, Table *table, u64 bytes) {
    u64 room = greater(greater(bytes, 2 * table->room), 256);
    u8 *rows = realloc(table->rows, room);
    if (!rows)
        stop(core, OUT_OF_MEMORY);
    prefer_huge_pages(rows, room);
    table->rows = rows;
    table->room = room;
}

void *allocate(Core *core, u64 count, u64 size) {
    if (size && count > (SIZE_MAX / 2) / size)
        stop(core, OUT_OF_MEMORY);
    Owned *owned = APPEND(core, owned, Owned);
    u8 *block = calloc(count * size + ALIGNMENT, 1);
    *owned = (Owned){block, NULL};
    if (!block)
        stop(core, OUT_OF_MEMORY);
    prefer_huge_pages(block, count * size);
    // It lies as late as it can, so that the address sanitizer sees most overruns.
    owned->memory = block + ALIGNMENT - (uintptr_t)block % ALIGNMENT;
    return owned->memory;
}

void release(Core *core, void *memory) {
    Owned *owned = ROWS(core->owned, Owned);
    for (u64 row = core->owned.count; memory && row--;)
        if (owned[row].memory == memory) {
            free(owned[row].block);
            owned[row] = owned[--core->owned.count];
            return;
        }
}

#define PURE_NAME(name, ...) #name " "
#define STATEFUL_NAME(name) #name " "

const char *core_opcodes(void) {
    return PURE_OPS(PURE_NAME) STATEFUL_OPS(STATEFUL_NAME);
}

static bool set_up(Core *core) {
    if (setjmp(core->escape))
        return false;
    const Program *program = &core->program;
    make_groups(core);
    make_registers(core);
    make_regions(core);
    place_regions(core);
    make_spinners(core);
    make_shadow(core);
    make_parking(core, &core->ready);
    make_parking(core, &core->waiting);
    make_parking(core, &core->released);
    core->by_segment = allocate(core, program->segment_count, sizeof(Counters));
    core->streams = allocate(core, program->op_count, sizeof(Stream));
    core->memos = allocate(core, program->op_count, sizeof(Memo *));
    core->first_site = allocate(core, program->code_count + 1, sizeof(u32));
    core->fault_rows = allocate(core, (program->code_count + 1) * FAULT_KINDS, sizeof(u32));
    core->is_logging = core->launch.watches_only;
    return true;
}

Core *core_create(const Program *program, const Launch *launch) {
    Core *core = core_validate(program, launch) ? NULL : calloc(1, sizeof *core);
    if (!core)
        return NULL;
    core->program = *program;
    core->launch = *launch;
    if (set_up(core))
        return core;
    core_destroy(core);
    return NULL;
}

void core_destroy(Core *core) {
    for (u64 row = 0; row < core->owned.count; row++)
        free(ROWS(core->owned, Owned)[row].block);
    free(core->owned.rows);
    free(core->spinners.states.rows);
    Table scratch[sizeof(Scratch) / sizeof(Table)];
    memcpy(scratch, &core->scratch, sizeof scratch);
    for (size_t index = 0; index < sizeof scratch / sizeof *scratch; index++)
        free(scratch[index].rows);
#define FREE_TABLE(name, Row) free(core->name.rows);
    TABLES(FREE_TABLE)
    free(core);
}

const State *core_state(const Core *core) {
    return &core->state;
}

// A run that was stopped has been counted whole, and its last rows must be taken off again.
static void make_counters(Core *core) {
    const Program *program = &core->program;
    core->counters.count = 0;
    Counters *rows = append(core, &core->counters, program->code_count + 1, sizeof *rows);
    core->counters.count--;
    memset(rows, 0, program->code_count * sizeof *rows);
    for (u64 index = 0; index < program->segment_count; index++) {
        const Segment *segment = &program->segments[index];
        u64 unrun = segment == core->segment ? core->run_end - core->state.steps : 0;
        for (u32 row = 0; row < segment->length; row++) {
            Counters each = core->by_segment[index];
            if (row + unrun >= segment->length) {
                each.runs--;
                each.issued -= core->now.subgroups;
                each.lanes -= core->now.count;
                each.idle -= core->now.idle;
            }
            each.first_step = each.runs ? each.first_step + row : 0;
            rows[segment->code + row] = each;
        }
    }
}

Status core_sum_up(Core *core) {
    if (setjmp(core->escape))
        return OUT_OF_MEMORY;
    make_counters(core);
    core->writers.count = 0;
    for (u64 row = 0; row < core->launch.allocation_count; row++)
        if (core->regions[row].space < LOCAL)
            list_writers(core, &core->regions[row]);
    return DONE;
}

u64 core_table(const Core *core, const char *name, const void **rows) {
#define FIND_TABLE(table, Row)                  \
    if (!strcmp(name, #table)) {                \
        *rows = core->table.rows;               \
        return core->table.count * sizeof(Row); \
    }
    TABLES(FIND_TABLE)
    return 0;
}
