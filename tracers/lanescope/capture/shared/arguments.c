#include "arguments.h"

#include <string.h>

#include "map.h"

enum { PIECES_PER_CELL = 3, NEXT_PIECE = 255 };

/* An argument, or the next 8 bytes of a long value. */
struct piece {
    uint32_t kind;   /* an ls_given_kind, or NEXT_PIECE */
    uint32_t detail; /* a buffer, or a value's size */
    uint64_t word;   /* an offset, the size of local memory, or 8 bytes of a value */
};

struct cell {
    uint32_t tag;
    ls_id command;
    uint64_t count;
    struct piece pieces[PIECES_PER_CELL];
};

_Static_assert(sizeof(struct cell) == 64, "one cell");

static bool has_bytes(const struct ls_given *argument) {
    return argument->kind == LS_GIVEN_VALUE || argument->kind == LS_GIVEN_POINTER;
}

static uint64_t word_at(const struct ls_given *argument, uint64_t at) {
    uint64_t word = 0, left = argument->size - at;
    memcpy(&word, (const char *)argument->value + at, left < sizeof word ? left : sizeof word);
    return word;
}

static struct piece first_piece(const struct ls_given *argument) {
    if (has_bytes(argument))
        return (struct piece){argument->kind, (uint32_t)argument->size, word_at(argument, 0)};
    if (argument->kind == LS_GIVEN_MEMORY)
        return (struct piece){argument->kind, argument->buffer, argument->offset};
    return (struct piece){argument->kind, 0, argument->kind == LS_GIVEN_LOCAL ? argument->size : 0};
}

static void add(struct cell *cell, struct piece piece) {
    cell->pieces[cell->count++] = piece;
    if (cell->count == PIECES_PER_CELL) {
        ls_log_cell(LS_TAG_ARGUMENTS, cell);
        *cell = (struct cell){.command = cell->command};
    }
}

void ls_log_given(ls_id command, const struct ls_given *arguments, size_t count) {
    struct cell cell = {.command = command};
    for (const struct ls_given *each = arguments; each < arguments + count; each++) {
        add(&cell, first_piece(each));
        for (uint64_t at = 8; has_bytes(each) && at < each->size; at += 8)
            add(&cell, (struct piece){NEXT_PIECE, 0, word_at(each, at)});
    }
    if (cell.count)
        ls_log_cell(LS_TAG_ARGUMENTS, &cell);
}

uint64_t ls_hash_given(const struct ls_given *arguments, size_t count) {
    struct piece pieces[count + 1];
    pieces[count] = (struct piece){0};
    for (size_t i = 0; i < count; i++) {
        pieces[i] = first_piece(&arguments[i]);
        if (has_bytes(&arguments[i]) && arguments[i].size > 8)
            pieces[i].word = ls_key_of(arguments[i].value, arguments[i].size);
    }
    return ls_key_of(pieces, count * sizeof *pieces);
}
