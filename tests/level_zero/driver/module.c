/* Modules. They live until the process ends, because submitted launches may outlive them. */
#include "driver.h"

/* A "native" binary is this mark and then SPIR-V: opaque to others, as a vendor's would be. */
static const char NATIVE_MARK[8] = "TESTBIN";

enum { SPEC_TRUE = 48, SPEC_FALSE = 49, SPEC_CONSTANT = 50, DECORATE = 71, SPEC_ID = 1 };
enum { TYPE_INT = 21, TYPE_FLOAT = 22 };

struct _ze_module_handle_t {
    Module *older;
    uint32_t *words, entry_count;
    size_t size;
    Entry *entries;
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

static ze_result_t build(Module *module, const ze_module_desc_t *desc, char **log) {
    size_t skip = desc->format == ZE_MODULE_FORMAT_NATIVE ? sizeof NATIVE_MARK : 0;
    if (desc->inputSize < skip || memcmp(desc->pInputModule, NATIVE_MARK, skip))
        return FAILED(INVALID_NATIVE_BINARY);
    module->size = desc->inputSize - skip;
    module->words = memcpy(malloc(module->size), desc->pInputModule + skip, module->size);
    Signature *first = signatures_read(module->words, module->size);
    if (!first) {
        *log = strdup("the module is not SPIR-V, or has no kernel");
        return FAILED(MODULE_BUILD_FAILURE);
    }
    if (desc->pConstants)
        specialise(module->words, module->size / 4, desc->pConstants);
    void *program = pocl_build(module->words, module->size, log);
    if (!program) {
        signatures_free(first);
        return FAILED(MODULE_BUILD_FAILURE);
    }
    for (; first; first = first->next) {
        module->entries = reallocarray(module->entries, module->entry_count + 1, sizeof(Entry));
        module->entries[module->entry_count++] = (Entry){.signature = first, .program = program};
    }
    return OK;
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
        free(module->words);
        free(module);
        return result;
    }
    module->older = atomic_exchange(&newest, module);
    *out = module;
    return OK;
}

Entry *module_entry(Module *module, const char *name) {
    for (uint32_t i = 0; i < module->entry_count; i++)
        if (!strcmp(module->entries[i].signature->name, name))
            return &module->entries[i];
    return NULL;
}

ze_result_t zeModuleDynamicLink(uint32_t, Module **, ze_module_build_log_handle_t *log) {
    give_log(log, NULL); /* a module with imports does not build, so there is nothing to link */
    return OK;
}

ze_result_t zeModuleGetNativeBinary(Module *module, size_t *size, uint8_t *binary) {
    *size = sizeof NATIVE_MARK + module->size;
    if (binary)
        memcpy(mempcpy(binary, NATIVE_MARK, sizeof NATIVE_MARK), module->words, module->size);
    return OK;
}

ze_result_t zeModuleGetKernelNames(Module *module, uint32_t *count, const char **names) {
    if (!*count || !names || *count > module->entry_count)
        *count = module->entry_count;
    for (uint32_t i = 0; names && i < *count; i++)
        names[i] = module->entries[i].signature->name;
    return OK;
}

ze_result_t zeModuleGetProperties(Module *, ze_module_properties_t *out) {
    out->flags = 0;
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
