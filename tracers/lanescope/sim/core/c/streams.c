// A serial loop mostly walks through global memory a number at a time, reading an input or writing
// fresh output. Such an access takes one sector and meets no mark, so it needs none of the general
// way's preparation, which for one address would be most of its cost.
#include "marks.h"

static Stream *stream_of(const Core *core, const Op *op) {
    return &core->streams[op - core->program.ops];
}

void remember_stream(Core *core, const Reach *reach, u32 site) {
    const Op *op = reach->op;
    if (stream_of(core, op)->region != reach->region && reach->region->space < LOCAL &&
        op->count == 1 && op->option <= WRITE && op->alignment == op->size &&
        core->launch.sector_bytes % op->size == 0 && !core->launch.first_logged &&
        !core->launch.watches_only)
        *stream_of(core, op) = (Stream){reach->region, site};
}

ALWAYS_INLINE bool is_within(const Region *region, const Op *op, u64 offset) {
    return offset <= region->size - op->size && !(offset & (op->size - 1));
}

ALWAYS_INLINE void count_one_sector(Core *core, u32 row, u32 size) {
    Site *site = &ROWS(core->sites, Site)[row];
    i64 requests = core->now.subgroups, accesses = core->now.count;
    site->requests += requests;
    site->accesses += accesses;
    site->size_bytes += accesses * size;
    site->sectors += requests;
    site->fewest_sectors += requests;
    core->group->accesses += accesses;
}

bool load_from_stream(Core *core, const Op *op, u64 pointer) {
    const Stream *stream = stream_of(core, op);
    const Region *region = stream->region;
    if (!region || region->shadow.is_used || region->defined)
        return false;
    u64 offset = pointer - region->base;
    if (!is_within(region, op, offset))
        return false;
    count_one_sector(core, stream->site, op->size);
    region->allocation->read[offset / 8] |= (u8)(((1U << op->size) - 1) << offset % 8);
    share(&core->registers[core->program.operands[op->first].reg],
          number_at(region->data + offset, op->size));
    return true;
}

bool store_to_stream(Core *core, const Op *op, u64 pointer) {
    const Stream *stream = stream_of(core, op);
    Region *region = stream->region;
    if (!region || core->now.count > 1)
        return false;
    Shadow *shadow = &region->shadow;
    u64 offset = pointer - region->base, size = op->size;
    if (!is_within(region, op, offset) || size != 1ULL << shadow->shift || shadow->has_atomics ||
        shadow->tracks[ALL_READS].marks || shadow->tracks[COPY_READS].marks)
        return false;
    u64 *mark = &shadow->tracks[ALL_WRITES].marks[offset >> shadow->shift];
    if (*mark)
        return false;
    *mark =
        core->clock | (u64)core->now.first << LANE_SHIFT | (u64)stream->site << SITE_SHIFT | UNREAD;
    shadow->unread_cells++;
    shadow->lowest_write = lesser(shadow->lowest_write, offset);
    shadow->writes_end = greater(shadow->writes_end, offset + size);
    count_one_sector(core, stream->site, op->size);
    const Register *source = &core->registers[core->program.operands[op->first].reg];
    u64 value = value_in(source, op->size, core->now.first), defined = 0x0101010101010101;
    copy_bytes(region->data + offset, &value, size);
    if (region->defined)
        copy_bytes(region->defined + offset, &defined, size);
    core->stores++;
    return true;
}
