/* Modules. They live until the process ends, because submitted launches may outlive them. */
#include "driver.h"

/* A "native" binary is this mark and then each part's size and SPIR-V: opaque, as a vendor's is. */
static const char NATIVE_MARK[8] = "TESTBIN";

enum { SPEC_TRUE = 48, SPEC_FALSE = 49, SPEC_CONSTANT = 50, DECORATE = 71, SPEC_ID = 1 };
enum { TYPE_INT = 21, TYPE_FLOAT = 22, LINKAGE = 41, IMPORT = 1 };

struct _ze_module_handle_t {
    Module *older;
    Part *parts;
    uint32_t part_count, entry_count;
    Entry *entries;
    void *program; /* NULL until it has what it imports */
};

struct _ze_module_build_log_handle_t {
    char *text;
};

static Module *_Atomic newest;

/* Writes specialisation constants into a module, whose instruction lengths are known to be good. */
static void specialise(uint32_t *words, size_t count, const ze_module_constants_t *constants) {
    uint32_t bound = words[3];
    struct {
        const void *value;
        uint32_t bytes;
    } *ids = calloc(bound, sizeof *ids);
    for (uint32_t *at = words + SPIRV_HEADER_WORDS; at < words + count; at += *at >> 16) {
        uint32_t opcode = *at & 0xffff, length = *at >> 16;
        if (length < 3 || at[1] >= bound)
            continue;
        const void *value = at[2] < bound ? ids[at[2]].value : NULL;
        if (opcode == DECORATE && length == 4 && at[2] == SPEC_ID) {
            for (uint32_t i = 0; i < constants->numConstants; i++)
                if (constants->pConstantIds[i] == at[3])
                    ids[at[1]].value = constants->pConstantValues[i];
        } else if (opcode == TYPE_INT || opcode == TYPE_FLOAT) {
            ids[at[1]].bytes = at[2] / 8;
        } else if (value && opcode == SPEC_CONSTANT && ids[at[1]].bytes <= 4 * (length - 3)) {
            memcpy(at + 3, value, ids[at[1]].bytes);
        } else if (value && (opcode == SPEC_TRUE || opcode == SPEC_FALSE)) {
            *at = length << 16 | (*(const char *)value ? SPEC_TRUE : SPEC_FALSE);
        }
    }
    free(ids);
}

/* Whether the lengths of its instructions add up. */
static bool is_spirv(Part part) {
    size_t at = SPIRV_HEADER_WORDS, count = part.size / 4;
    if (count < at || *part.words != SPIRV_MAGIC)
        return false;
    while (at < count && part.words[at] >> 16)
        at += part.words[at] >> 16;
    return at == count;
}

/* Built-ins are imported too, and their names are reserved. */
static bool imports(Part part) {
    uint32_t *end = part.words + part.size / 4;
    for (uint32_t *at = part.words + SPIRV_HEADER_WORDS; at < end; at += *at >> 16)
        if ((*at & 0xffff) == DECORATE && *at >> 16 > 4 && at[2] == LINKAGE &&
            at[(*at >> 16) - 1] == IMPORT && *(char *)(at + 3) != '_')
            return true;
    return false;
}

static bool add_part(Module *module, const void *code, size_t size,
                     const ze_module_constants_t *constants) {
    Part part = {memcpy(malloc(size), code, size), size};
    module->parts = reallocarray(module->parts, module->part_count + 1, sizeof part);
    module->parts[module->part_count++] = part;
    if (!is_spirv(part))
        return false;
    if (constants)
        specialise(part.words, size / 4, constants);
    for (Signature *each = interface_read(part.words, size).kernels; each; each = each->next) {
        module->entries = reallocarray(module->entries, module->entry_count + 1, sizeof(Entry));
        module->entries[module->entry_count++] = (Entry){.signature = each};
    }
    return true;
}

static bool add_native(Module *module, const uint8_t *binary, size_t size) {
    size_t at = sizeof NATIVE_MARK, length;
    if (size < at || memcmp(binary, NATIVE_MARK, at))
        return false;
    for (; size - at > sizeof length; at += length) {
        memcpy(&length, binary + at, sizeof length);
        at += sizeof length;
        if (length > size - at || !add_part(module, binary + at, length, NULL))
            return false;
    }
    return module->part_count;
}

static bool add_spirv(Module *module, const ze_module_desc_t *desc) {
    const ze_module_program_exp_desc_t *several =
        find_chained(desc->pNext, ZE_STRUCTURE_TYPE_MODULE_PROGRAM_EXP_DESC);
    if (!several)
        return add_part(module, desc->pInputModule, desc->inputSize, desc->pConstants);
    for (uint32_t i = 0; i < several->count; i++)
        if (!add_part(module, several->pInputModules[i], several->inputSizes[i],
                      several->pConstants ? several->pConstants[i] : NULL))
            return false;
    return several->count;
}

static void set_program(Module *module, void *program) {
    module->program = program;
    for (uint32_t i = 0; i < module->entry_count; i++)
        module->entries[i].program = program;
}

static ze_result_t build(Module *module, const ze_module_desc_t *desc, char **log) {
    bool native = desc->format == ZE_MODULE_FORMAT_NATIVE;
    if (native && !add_native(module, desc->pInputModule, desc->inputSize))
        return FAILED(INVALID_NATIVE_BINARY);
    if (!native && !add_spirv(module, desc)) {
        *log = strdup("the module is not SPIR-V");
        return FAILED(MODULE_BUILD_FAILURE);
    }
    if (!module->entry_count)
        return OK;
    set_program(module, pocl_build(module->parts, module->part_count, log));
    bool awaits_link = module->part_count == 1 && imports(module->parts[0]);
    return module->program || awaits_link ? OK : FAILED(MODULE_BUILD_FAILURE);
}

static void give_log(ze_module_build_log_handle_t *log, char *text) {
    if (log)
        NEW(*log)->text = text ? text : strdup("");
    else
        free(text);
}

ze_result_t zeModuleCreate(ze_context_handle_t, ze_device_handle_t, const ze_module_desc_t *desc,
                           Module **out, ze_module_build_log_handle_t *log) {
    if (!desc || !desc->pInputModule)
        return FAILED(INVALID_NULL_POINTER);
    if (!desc->inputSize)
        return FAILED(INVALID_SIZE);
    Module *module;
    char *text = NULL;
    ze_result_t result = build(NEW(module), desc, &text);
    give_log(log, text);
    if (result) {
        while (module->part_count)
            free(module->parts[--module->part_count].words);
        free(module->parts);
        free(module->entries);
        free(module);
        return result;
    }
    module->older = atomic_exchange(&newest, module);
    *out = module;
    return OK;
}

Entry *module_entry(Module *module, const char *name) {
    for (uint32_t i = 0; i < module->entry_count; i++)
        if (!strcmp(module->entries[i].signature->name, name) && module->program)
            return &module->entries[i];
    return NULL;
}

/* Each module that lacks something is built again, from the parts of all. */
ze_result_t zeModuleDynamicLink(uint32_t count, Module **modules,
                                ze_module_build_log_handle_t *log) {
    Part *parts = NULL;
    uint32_t total = 0;
    for (uint32_t i = 0; i < count; i++) {
        parts = reallocarray(parts, total + modules[i]->part_count, sizeof *parts);
        memcpy(parts + total, modules[i]->parts, modules[i]->part_count * sizeof *parts);
        total += modules[i]->part_count;
    }
    char *text = NULL;
    bool linked = true;
    for (uint32_t i = 0; linked && i < count; i++) {
        if (modules[i]->program || !modules[i]->entry_count)
            continue;
        set_program(modules[i], pocl_build(parts, total, &text));
        linked = modules[i]->program;
    }
    free(parts);
    give_log(log, text);
    return linked ? OK : FAILED(MODULE_LINK_FAILURE);
}

ze_result_t zeModuleGetNativeBinary(Module *module, size_t *size, uint8_t *binary) {
    *size = sizeof NATIVE_MARK;
    if (binary)
        binary = mempcpy(binary, NATIVE_MARK, sizeof NATIVE_MARK);
    for (const Part *part = module->parts; part < module->parts + module->part_count; part++) {
        *size += sizeof part->size + part->size;
        if (binary)
            binary =
                mempcpy(mempcpy(binary, &part->size, sizeof part->size), part->words, part->size);
    }
    return OK;
}

ze_result_t zeModuleGetGlobalPointer(Module *module, const char *name, size_t *size,
                                     void **address) {
    bool found = module->program && pocl_variable(module->program, name, size ?: &(size_t){0},
                                                  address ?: &(void *){NULL});
    return found ? OK : FAILED(INVALID_GLOBAL_NAME);
}

ze_result_t zeModuleGetKernelNames(Module *module, uint32_t *count, const char **names) {
    if (!*count || !names || *count > module->entry_count)
        *count = module->entry_count;
    for (uint32_t i = 0; names && i < *count; i++)
        names[i] = module->entries[i].signature->name;
    return OK;
}

ze_result_t zeModuleGetProperties(Module *module, ze_module_properties_t *out) {
    out->flags = module->program || !module->entry_count ? 0 : ZE_MODULE_PROPERTY_FLAG_IMPORTS;
    return OK;
}

ze_result_t zeModuleBuildLogGetString(ze_module_build_log_handle_t log, size_t *size, char *text) {
    *size = strlen(log->text) + 1;
    if (text)
        memcpy(text, log->text, *size);
    return OK;
}

ze_result_t zeModuleBuildLogDestroy(ze_module_build_log_handle_t log) {
    free(log->text);
    free(log);
    return OK;
}
