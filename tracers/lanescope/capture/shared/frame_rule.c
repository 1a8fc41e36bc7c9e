/* Runs call frame instructions (DWARF 5, 6.4.2), following only the CFA and rbp. */
#include "frame_rule.h"

#include <stdbool.h>
#include <string.h>

#ifdef __x86_64__

enum { RBP = 6, RSP = 7, RETURN_ADDRESS = 16, MOST_REMEMBERED = 8 };

enum opcode {
    NOP = 0x00,
    ADVANCE_LOC1 = 0x02,
    ADVANCE_LOC2 = 0x03,
    ADVANCE_LOC4 = 0x04,
    UNDEFINED = 0x07,
    REMEMBER_STATE = 0x0a,
    RESTORE_STATE = 0x0b,
    DEF_CFA = 0x0c,
    DEF_CFA_REGISTER = 0x0d,
    DEF_CFA_OFFSET = 0x0e,
    GNU_ARGS_SIZE = 0x2e,
    ADVANCE_LOC = 0x40, /* these three have an operand in their low six bits */
    OFFSET = 0x80,
    RESTORE = 0xc0,
};

/* libgcc's, which no installed header declares. */
struct bases {
    void *text, *data, *function;
};
const uint8_t *find_fde(void *address, struct bases *bases) __asm__("_Unwind_Find_FDE");

struct machine {
    const uint8_t *at;
    uintptr_t location;
    struct row {
        uint64_t cfa_register, cfa_offset, bp_slot;
        bool outermost;
    } row, remembered[MOST_REMEMBERED];
    size_t depth;
};

static uint32_t read_fixed(struct machine *m, size_t size) {
    uint32_t value = 0;
    memcpy(&value, m->at, size);
    m->at += size;
    return value;
}

static uint64_t read_uleb(struct machine *m) {
    uint64_t value = 0;
    unsigned shift = 0;
    do {
        value |= (uint64_t)(*m->at & 0x7f) << (shift % 64);
        shift += 7;
    } while (*m->at++ & 0x80);
    return value;
}

/* False for an instruction that a rule cannot express. */
static bool step(struct machine *m) {
    uint8_t byte = *m->at++, operand = byte & 0x3f;
    switch (byte & 0xc0 ?: byte) {
    case NOP:
        return true;
    case ADVANCE_LOC:
        m->location += operand;
        return true;
    case ADVANCE_LOC1:
    case ADVANCE_LOC2:
    case ADVANCE_LOC4:
        m->location += read_fixed(m, (size_t)1 << (byte - ADVANCE_LOC1));
        return true;
    case OFFSET:
    case RESTORE: {
        uint64_t slot = byte < RESTORE ? read_uleb(m) : 0;
        if (operand == RBP)
            m->row.bp_slot = slot;
        return operand != RSP && (operand != RETURN_ADDRESS || slot == 1);
    }
    case UNDEFINED:
        return m->row.outermost = read_uleb(m) == RETURN_ADDRESS;
    case REMEMBER_STATE:
        m->remembered[m->depth++] = m->row;
        return m->depth < MOST_REMEMBERED;
    case RESTORE_STATE:
        if (!m->depth)
            return false;
        m->row = m->remembered[--m->depth];
        return true;
    case DEF_CFA:
        m->row.cfa_register = read_uleb(m);
        m->row.cfa_offset = read_uleb(m);
        return true;
    case DEF_CFA_REGISTER:
        m->row.cfa_register = read_uleb(m);
        return true;
    case DEF_CFA_OFFSET:
        m->row.cfa_offset = read_uleb(m);
        return true;
    case GNU_ARGS_SIZE:
        read_uleb(m);
        return true;
    default:
        return false;
    }
}

/* Skips an entry's augmentation data, and runs its instructions. */
static bool run(struct machine *m, const uint8_t *entry, uintptr_t until) {
    uint32_t length;
    memcpy(&length, entry, sizeof length);
    uint64_t skipped = read_uleb(m);
    m->at += skipped;
    while (m->at < entry + sizeof length + length && m->location < until)
        if (!step(m))
            return false;
    return true;
}

/* Takes only what compilers write: version 1, alignments of 1 and -8, and 4-byte addresses. */
static bool run_cie(struct machine *m, const uint8_t *cie) {
    static const uint8_t constants[] = {1, 0x78, RETURN_ADDRESS}, pcrel_sdata4 = 0x1b;
    const char *augmentation = (const char *)cie + 9;
    if (cie[8] != 1 || (strcmp(augmentation, "zR") && strcmp(augmentation, "zPLR")))
        return false;
    const uint8_t *fields = cie + 10 + strlen(augmentation);
    m->at = fields + sizeof constants;
    return !memcmp(fields, constants, sizeof constants) && m->at[*m->at] == pcrel_sdata4 &&
           run(m, cie, UINTPTR_MAX);
}

struct ls_frame_rule ls_frame_rule_at(uintptr_t return_address) {
    struct bases bases;
    const uint8_t *fde = find_fde((void *)(return_address - 1), &bases);
    if (!fde)
        return (struct ls_frame_rule){.kind = LS_RULE_NONE};
    struct machine m = {.at = fde + 4, .location = (uintptr_t)bases.function};
    bool plain = run_cie(&m, fde + 4 - read_fixed(&m, 4));
    m.at = fde + 16;
    if (!plain || !run(&m, fde, return_address) || m.row.cfa_offset > INT32_MAX ||
        (m.row.cfa_register != RSP && m.row.cfa_register != RBP))
        return (struct ls_frame_rule){.kind = LS_RULE_OTHER};
    if (m.row.outermost)
        return (struct ls_frame_rule){.kind = LS_RULE_OUTERMOST};
    return (struct ls_frame_rule){m.row.cfa_register == RSP ? LS_RULE_FROM_SP : LS_RULE_FROM_BP,
                                  (int32_t)m.row.cfa_offset, -8 * (int32_t)m.row.bp_slot};
}

#else

struct ls_frame_rule ls_frame_rule_at(uintptr_t return_address) {
    (void)return_address;
    return (struct ls_frame_rule){.kind = LS_RULE_OTHER};
}

#endif
