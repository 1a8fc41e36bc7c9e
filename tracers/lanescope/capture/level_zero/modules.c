/* Modules: their code, and the signatures of their kernels. */
#include "tracer.h"

static struct ls_map modules;

struct module *module_of(ze_module_handle_t handle) {
    return ls_map_get(&modules, LS_KEY(handle));
}

static void log_constants(ls_id program, const ze_module_constants_t *constants, const void *code,
                          size_t size) {
    for (uint32_t i = 0; constants && i < constants->numConstants; i++) {
        size_t bytes = constant_size(code, size, constants->pConstantIds[i]);
        if (bytes && constants->pConstantValues[i])
            ls_log_constant(program, constants->pConstantIds[i], constants->pConstantValues[i],
                            bytes);
    }
}

static ls_id log_program(ze_module_format_t format, const void *code, size_t size,
                         const char *options, const ze_module_constants_t *constants) {
    ls_id id = ls_new_id();
    struct ls_metadata record = ls_metadata_begin("program", id);
    if (code)
        ls_metadata_code(&record, format == ZE_MODULE_FORMAT_IL_SPIRV ? "spirv" : "binary", code,
                         size);
    ls_metadata_text(&record, "options", options);
    ls_metadata_end(&record);
    log_constants(id, constants, code, size);
    return id;
}

/* Each part is a program in the log, and a kernel belongs to the part that defines it. */
static void add_part(struct module **last, ze_module_format_t format, const void *code, size_t size,
                     const char *options, const ze_module_constants_t *constants) {
    struct module *part;
    if (!NEW(part))
        return;
    part->id = log_program(format, code, size, options, constants);
    part->signatures = format == ZE_MODULE_FORMAT_IL_SPIRV ? signatures_read(code, size) : NULL;
    part->next_part = *last;
    *last = part;
}

static void module_free(struct module *module) {
    for (struct module *next; module; module = next) {
        next = module->next_part;
        signatures_free(module->signatures);
        free(module);
    }
}

void module_creating(struct call *call) {
    const ze_module_desc_t *desc = ARG(call, 2, ze_module_desc_t *);
    const ze_module_program_exp_desc_t *parts =
        desc ? find_chained(desc->pNext, ZE_STRUCTURE_TYPE_MODULE_PROGRAM_EXP_DESC) : NULL;
    if (parts && parts->pInputModules && parts->inputSizes)
        for (uint32_t i = parts->count; i--;)
            add_part(&call->module, desc->format, parts->pInputModules[i], parts->inputSizes[i],
                     parts->pBuildFlags ? parts->pBuildFlags[i] : desc->pBuildFlags,
                     parts->pConstants ? parts->pConstants[i] : NULL);
    else if (desc)
        add_part(&call->module, desc->format, desc->pInputModule, desc->inputSize,
                 desc->pBuildFlags, desc->pConstants);
    call_begin(call, LS_CALL_BUILD);
    call->log.object = call->module ? call->module->id : 0;
    ls_log_call(&call->log);
}

void module_created(struct call *call) {
    plain_after(call);
    if (!call->module)
        return;
    if (call->result) {
        module_free(call->module);
        return;
    }
    call->module->device = device_of(ARG(call, 1, ze_device_handle_t));
    module_free(ls_map_take(&modules, LS_KEY(MADE(call, 3))));
    ls_map_put(&modules, LS_KEY(MADE(call, 3)), call->module);
}

void module_destroying(struct call *call) {
    module_free(ls_map_take(&modules, KEY(call, 0)));
}
