#include "signature.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum {
    OP_ENTRY_POINT = 15,
    OP_TYPE_BOOL = 20,
    OP_TYPE_INT = 21,
    OP_TYPE_FLOAT = 22,
    OP_TYPE_VECTOR = 23,
    OP_TYPE_ARRAY = 28,
    OP_TYPE_STRUCT = 30,
    OP_TYPE_POINTER = 32,
    OP_CONSTANT = 43,
    OP_SPEC_CONSTANT_TRUE = 48,
    OP_SPEC_CONSTANT = 50,
    OP_FUNCTION = 54,
    OP_FUNCTION_PARAMETER = 55,
    OP_VARIABLE = 59,
    OP_DECORATE = 71,
    DECORATION_SPEC_ID = 1,
    DECORATION_PACKED = 10,
    DECORATION_LINKAGE = 41,
    LINKAGE_IMPORT = 1,
    STORAGE_WORKGROUP = 4,
    STORAGE_GLOBAL = 5,
    STORAGE_FUNCTION = 7,
    MOST_IDS = 1 << 24,
};

/* What an id stands for. A size of 0 means an opaque type, which is passed as a handle. */
typedef struct {
    uint32_t size, alignment, value;
    Parameter as_pointer;
    bool is_pointer, packed, is_wanted_constant;
    Signature *entry;
    const char *exported_as;
} Id;

typedef struct {
    Id *ids;
    uint32_t bound;
    Signature *first, **last, *current;
    Variable *variables;
    uint32_t wanted_constant, constant_size;
} Reader;

/* An id outside the module's bound gives a spare entry, so a broken module does no harm. */
static Id *id(Reader *reader, uint32_t number) {
    return &reader->ids[number < reader->bound ? number : reader->bound];
}

static uint32_t size_of(const Id *type) {
    return type->size ? type->size : sizeof(void *);
}

static uint32_t round_up(uint32_t size, uint32_t unit) {
    return (size + unit - 1) / unit * unit;
}

static void lay_out(Reader *reader, Id *type, const uint32_t *members, uint32_t count) {
    uint32_t size = 0, widest = 1;
    for (uint32_t i = 0; i < count; i++) {
        const Id *member = id(reader, members[i]);
        uint32_t alignment = member->alignment ? member->alignment : sizeof(void *);
        if (type->packed)
            alignment = 1;
        size = round_up(size, alignment) + size_of(member);
        if (alignment > widest)
            widest = alignment;
    }
    type->size = round_up(size, widest);
    type->alignment = widest;
}

static void read_type(Reader *reader, uint32_t opcode, const uint32_t *operands, uint32_t count) {
    Id *type = id(reader, operands[0]);
    if (opcode == OP_TYPE_BOOL) {
        type->size = type->alignment = 1;
    } else if (opcode == OP_TYPE_STRUCT) {
        lay_out(reader, type, operands + 1, count - 1);
    } else if ((opcode == OP_TYPE_INT || opcode == OP_TYPE_FLOAT) && count >= 2) {
        type->size = type->alignment = operands[1] / 8;
    } else if (opcode == OP_TYPE_VECTOR && count >= 3) {
        uint32_t lanes = operands[2] == 3 ? 4 : operands[2];
        type->size = type->alignment = id(reader, operands[1])->size * lanes;
    } else if (opcode == OP_TYPE_ARRAY && count >= 3) {
        type->size = size_of(id(reader, operands[1])) * id(reader, operands[2])->value;
        type->alignment = id(reader, operands[1])->alignment;
    } else if (opcode == OP_TYPE_POINTER && count >= 3) {
        type->is_pointer = true;
        type->size = type->alignment = sizeof(void *);
        type->as_pointer = (Parameter){PARAMETER_POINTER, sizeof(void *)};
        if (operands[1] == STORAGE_WORKGROUP)
            type->as_pointer.kind = PARAMETER_LOCAL;
        if (operands[1] == STORAGE_FUNCTION) /* a structure passed by value */
            type->as_pointer = (Parameter){PARAMETER_VALUE, size_of(id(reader, operands[2]))};
    }
}

static bool add_entry(Reader *reader, const uint32_t *operands, uint32_t count) {
    Signature *entry = calloc(1, sizeof *entry);
    if (!entry)
        return false;
    *reader->last = id(reader, operands[1])->entry = entry;
    reader->last = &entry->next;
    entry->name = strndup((const char *)(operands + 2), (count - 2) * sizeof *operands);
    return entry->name;
}

static bool add_parameter(Signature *entry, const Id *type) {
    Parameter *grown = realloc(entry->parameters, (entry->count + 1) * sizeof *grown);
    if (!grown)
        return false;
    entry->parameters = grown;
    Parameter plain = {type->size ? PARAMETER_VALUE : PARAMETER_HANDLE, size_of(type)};
    grown[entry->count++] = type->is_pointer ? type->as_pointer : plain;
    return true;
}

static bool add_variable(Reader *reader, const char *name) {
    size_t size = strlen(name) + 1;
    Variable *variable = malloc(sizeof *variable + size);
    if (!variable)
        return false;
    variable->next = reader->variables;
    memcpy(variable->name, name, size);
    reader->variables = variable;
    return true;
}

/* Of a decoration, if it exports its target. */
static const char *exported_name(const uint32_t *operands, uint32_t count) {
    if (count < 4 || operands[1] != DECORATION_LINKAGE || operands[count - 1] == LINKAGE_IMPORT)
        return NULL;
    const char *name = (const char *)(operands + 2);
    return memchr(name, 0, (count - 3) * sizeof *operands) ? name : NULL;
}

static bool read_instruction(Reader *reader, uint32_t opcode, const uint32_t *operands,
                             uint32_t count) {
    if (opcode == OP_ENTRY_POINT && count >= 3)
        return add_entry(reader, operands, count);
    if (opcode == OP_FUNCTION_PARAMETER && count >= 1 && reader->current)
        return add_parameter(reader->current, id(reader, operands[0]));
    if (opcode == OP_VARIABLE && count >= 3 && operands[2] == STORAGE_GLOBAL &&
        id(reader, operands[1])->exported_as)
        return add_variable(reader, id(reader, operands[1])->exported_as);
    if (opcode == OP_DECORATE && exported_name(operands, count))
        id(reader, operands[0])->exported_as = exported_name(operands, count);
    else if (opcode == OP_FUNCTION && count >= 2)
        reader->current = id(reader, operands[1])->entry;
    else if (opcode == OP_DECORATE && count >= 2 && operands[1] == DECORATION_PACKED)
        id(reader, operands[0])->packed = true;
    else if (opcode == OP_DECORATE && count >= 3 && operands[1] == DECORATION_SPEC_ID)
        id(reader, operands[0])->is_wanted_constant = operands[2] == reader->wanted_constant;
    else if (opcode >= OP_SPEC_CONSTANT_TRUE && opcode <= OP_SPEC_CONSTANT && count >= 2 &&
             id(reader, operands[1])->is_wanted_constant)
        reader->constant_size = id(reader, operands[0])->size;
    else if (opcode == OP_CONSTANT && count >= 3)
        id(reader, operands[1])->value = operands[2];
    else if (opcode >= OP_TYPE_BOOL && opcode <= OP_TYPE_POINTER && count >= 1)
        read_type(reader, opcode, operands, count);
    return true;
}

static bool read_module(Reader *reader, const void *module, size_t bytes) {
    size_t total = bytes / sizeof(uint32_t);
    uint32_t *words = module && total >= SPIRV_HEADER_WORDS ? malloc(bytes) : NULL;
    if (!words)
        return false;
    memcpy(words, module, bytes); /* the caller's bytes need not be aligned */

    reader->bound = words[3];
    reader->last = &reader->first;
    if (words[0] == SPIRV_MAGIC && reader->bound < MOST_IDS)
        reader->ids = calloc(reader->bound + 1, sizeof(Id));
    bool good = reader->ids;
    for (size_t at = SPIRV_HEADER_WORDS, length; good && at < total; at += length) {
        length = words[at] >> 16;
        good = length > 0 && length <= total - at &&
               read_instruction(reader, words[at] & 0xffff, words + at + 1, length - 1);
    }
    free(reader->ids);
    free(words);
    return good;
}

static void reader_free(Reader *reader) {
    for (Signature *first; (first = reader->first); free(first)) {
        reader->first = first->next;
        free(first->name);
        free(first->parameters);
    }
    for (Variable *first; (first = reader->variables); free(first))
        reader->variables = first->next;
}

Interface interface_read(const void *module, size_t bytes) {
    Reader reader = {0};
    if (!read_module(&reader, module, bytes))
        reader_free(&reader);
    return (Interface){reader.first, reader.variables};
}

size_t constant_size(const void *module, size_t bytes, uint32_t constant) {
    Reader reader = {.wanted_constant = constant};
    read_module(&reader, module, bytes);
    reader_free(&reader);
    return reader.constant_size;
}

const Signature *signatures_find(const Signature *first, const char *name) {
    while (first && strcmp(first->name, name))
        first = first->next;
    return first;
}
