// Whole words of private memory at an address that the lanes share, as in an unrolled tile. Such a
// word lies just as a register's lanes do.
#include "memory.h"

enum { WORD = 4, DEFINED_WORD = 0x01010101 };

static bool is_whole_words(const Core *core, const Op *op, u64 offset) {
    const Operand *parts = core->program.operands + op->first;
    u32 bits = (u32)offset;
    for (u32 index = 0; index < op->count; index++)
        bits |= parts[index].bytes;
    return bits % WORD == 0;
}

static u32 *lanes_of(const Core *core, u8 *array, u64 word) {
    return (u32 *)(array + word * private_stride(core));
}

static bool is_defined(const Core *core, const Region *region, u64 word) {
    if (region->word_states[word] != PARTLY_WRITTEN)
        return true;
    u32 missing = 0;
    for (u32 place = 0; place < core->now.block_count; place++) {
        u32 block = core->now.blocks[place], mask = core->now.masks[block];
        const u32 *defined = lanes_of(core, region->defined, word) + (size_t)block * BLOCK;
        for (int lane = 0; lane < BLOCK; lane++)
            missing |= defined[lane] != DEFINED_WORD ? mask & lane_bits[lane] : 0;
    }
    return !missing;
}

static void load_part(Core *core, const Region *region, u64 word, const Operand *part) {
    Register *target = &core->registers[part->reg];
    bool is_wide = part->bytes == 8;
    const u32 *low = lanes_of(core, region->data, word);
    const u32 *high = lanes_of(core, region->data, word + is_wide);
    u32 first = core->now.first, lanes = core->blocks_per_group * BLOCK;
    bool is_alike = region->word_states[word] == WRITTEN_ALIKE &&
                    region->word_states[word + is_wide] == WRITTEN_ALIKE;
    if (is_alike || core->now.count == 1) {
        share(target, is_wide ? (u64)high[first] << 32 | low[first] : low[first]);
        return;
    }
    target->varies = true;
    if (!is_wide)
        copy_blocks(core, target->lanes, low);
    for (u32 lane = 0; is_wide && lane < lanes; lane++)
        ((u64 *)target->lanes)[lane] = (u64)high[lane] << 32 | low[lane];
}

bool load_private_words(Core *core, const Op *op, const Region *region, u64 offset) {
    if (!is_whole_words(core, op, offset))
        return false;
    u64 word = offset / WORD;
    for (u64 each = word; each < word + op->size / WORD; each++)
        if (!is_defined(core, region, each))
            return false;
    const Operand *parts = core->program.operands + op->first;
    for (u32 index = 0; index < op->count; index++) {
        load_part(core, region, word, &parts[index]);
        word += parts[index].bytes / WORD;
    }
    return true;
}

static void store_word(Core *core, Region *region, u64 word, const Register *source) {
    u8 *state = &region->word_states[word];
    u32 *lanes = lanes_of(core, region->data, word);
    bool is_everyone = core->now.count == core->present_count;
    if (is_everyone && source->varies)
        copy_blocks(core, lanes, source->lanes);
    else
        blend_lanes(core, lanes, source, WORD);
    if (*state == PARTLY_WRITTEN) {
        Register defined = {.value = DEFINED_WORD};
        blend_lanes(core, lanes_of(core, region->defined, word), &defined, WORD);
    }
    if (is_everyone)
        *state = source->varies ? WRITTEN : WRITTEN_ALIKE;
    else
        *state = (u8)lesser(*state, WRITTEN);
}

// The low or the high word of a register of 64 bits.
static Register half_of(Core *core, const Register *whole, u32 shift) {
    Register half = {.value = (u32)(whole->value >> shift), .varies = whole->varies};
    if (whole->varies) {
        u32 *lanes = half.lanes = reserve(core, &core->scratch.values, private_stride(core));
        for (u32 lane = 0; lane < core->blocks_per_group * BLOCK; lane++)
            lanes[lane] = (u32)(((const u64 *)whole->lanes)[lane] >> shift);
    }
    return half;
}

bool store_private_words(Core *core, const Op *op, Region *region, u64 offset) {
    if (!is_whole_words(core, op, offset))
        return false;
    const Operand *parts = core->program.operands + op->first;
    u64 word = offset / WORD;
    for (u32 index = 0; index < op->count; index++) {
        const Register *source = &core->registers[parts[index].reg];
        if (parts[index].bytes == WORD) {
            store_word(core, region, word++, source);
            continue;
        }
        for (u32 shift = 0; shift < 64; shift += 32) {
            Register half = half_of(core, source, shift);
            store_word(core, region, word++, &half);
        }
    }
    core->stores++;
    return true;
}
