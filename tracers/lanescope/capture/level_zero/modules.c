/* Modules: their code, how they were built and linked, and their program-scope variables. */
#include <stdio.h>

#include "tracer.h"

static struct ls_map modules;
static struct ls_map interfaces; /* by a hash of the SPIR-V; kept for good */
static struct ls_map binaries;   /* by their hash, a copy of the module that gave each out */

struct module *module_of(ze_module_handle_t handle) {
    return ls_map_get(&modules, LS_KEY(handle));
}

static struct module *module_new(size_t parts) {
    return calloc(1, sizeof(struct module) + parts * sizeof(struct part));
}

static uint64_t mixed(uint64_t hash, const void *bytes, size_t size) {
    return ls_key_of((uint64_t[]){hash, bytes ? ls_key_of(bytes, size) : 0}, 2 * sizeof hash);
}

static const Interface *interface_of(const void *code, size_t size) {
    uint64_t key = ls_key_of(code, size);
    Interface *interface = ls_map_get(&interfaces, key);
    if (!interface && NEW(interface)) {
        *interface = interface_read(code, size);
        ls_map_put(&interfaces, key, interface);
    }
    return interface;
}

static void log_constants(struct module *module, const ze_module_desc_t *part) {
    const ze_module_constants_t *constants = part->pConstants;
    for (uint32_t i = 0; constants && i < constants->numConstants; i++) {
        uint32_t id = constants->pConstantIds[i];
        size_t bytes = constant_size(part->pInputModule, part->inputSize, id);
        if (bytes && constants->pConstantValues[i]) {
            ls_log_constant(module->id, id, constants->pConstantValues[i], bytes);
            module->code = mixed(module->code + id, constants->pConstantValues[i], bytes);
        }
    }
}

/* Each part is a program in the log. The module is its last until they are linked. */
static void add_part(struct module *module, const ze_module_desc_t *part) {
    const void *code = part->pInputModule;
    const char *options = part->pBuildFlags;
    bool spirv = part->format == ZE_MODULE_FORMAT_IL_SPIRV;
    struct ls_metadata record = ls_metadata_begin("program", module->id = ls_new_id());
    if (code)
        ls_metadata_code(&record, spirv ? "spirv" : "binary", code, part->inputSize);
    ls_metadata_text(&record, "options", options);
    ls_metadata_end(&record);
    module->code = mixed(module->code, code, part->inputSize);
    module->code = mixed(module->code, options, options ? strlen(options) : 0);
    struct part *made = &module->parts[module->part_count++];
    made->id = module->id;
    if (code && spirv) {
        made->interface = interface_of(code, part->inputSize);
        log_constants(module, part);
    } else if (code) {
        ls_log_binary_loaded(module->id, code, part->inputSize);
        made->origin = ls_map_get(&binaries, ls_key_of(code, part->inputSize));
    }
}

/* Returns the id of a program that is linked from the parts of all the modules. */
static ls_id log_linked(struct module *const *all, size_t count) {
    char *ids = NULL;
    size_t size;
    FILE *text = open_memstream(&ids, &size);
    for (size_t i = 0; text && i < count; i++)
        for (size_t k = 0; all[i] && k < all[i]->part_count; k++)
            fprintf(text, "%u ", all[i]->parts[k].id);
    if (text)
        fclose(text);
    ls_id id = ls_new_id();
    struct ls_metadata record = ls_metadata_begin("program", id);
    ls_metadata_text(&record, "linked", ids);
    ls_metadata_end(&record);
    free(ids);
    return id;
}

static struct module *module_from(const ze_module_desc_t *desc) {
    const ze_module_program_exp_desc_t *several =
        find_chained(desc->pNext, ZE_STRUCTURE_TYPE_MODULE_PROGRAM_EXP_DESC);
    if (several && !(several->pInputModules && several->inputSizes))
        return NULL;
    struct module *module = module_new(several ? several->count : 1);
    if (module && !several)
        add_part(module, desc);
    for (uint32_t i = 0; module && several && i < several->count; i++)
        add_part(module, &(ze_module_desc_t){
                             .format = desc->format,
                             .inputSize = several->inputSizes[i],
                             .pInputModule = several->pInputModules[i],
                             .pBuildFlags =
                                 several->pBuildFlags ? several->pBuildFlags[i] : desc->pBuildFlags,
                             .pConstants = several->pConstants ? several->pConstants[i] : NULL,
                         });
    if (module && module->part_count > 1)
        module->id = log_linked(&module, 1);
    return module;
}

/* The build log is the call's last argument. If the program asks for none, we do. */
static ze_module_build_log_handle_t **build_log_of(struct call *call) {
    return call->arguments[call->hook->count - 1];
}

static void begin_build(struct call *call, ls_id program) {
    if (!*build_log_of(call))
        *build_log_of(call) = &call->build_log;
    call->earlier_log = **build_log_of(call);
    **build_log_of(call) = NULL; /* a call that fails early makes none */
    call_begin(call, LS_CALL_BUILD);
    call->log.object = program;
    ls_log_call(&call->log);
}

static void end_build(struct call *call, const struct device *device) {
    plain_after(call);
    ze_module_build_log_handle_t log = **build_log_of(call);
    size_t size = 0;
    char *text =
        log && !ze.zeModuleBuildLogGetString(log, &size, NULL) ? calloc(1, size + 1) : NULL;
    if (text)
        ze.zeModuleBuildLogGetString(log, &size, text);
    if (call->log.object) {
        struct ls_metadata record = ls_metadata_begin("program", call->log.object);
        ls_metadata_int(&record, "device", device ? device->id : 0);
        ls_metadata_text(&record, "log", text && *text ? text : NULL);
        ls_metadata_end(&record);
    }
    free(text);
    if (call->build_log)
        ze.zeModuleBuildLogDestroy(call->build_log);
    if (!log)
        **build_log_of(call) = call->earlier_log;
}

void module_creating(struct call *call) {
    const ze_module_desc_t *desc = ARG(call, 2, ze_module_desc_t *);
    call->module = desc ? module_from(desc) : NULL;
    begin_build(call, call->module ? call->module->id : 0);
}

void module_created(struct call *call) {
    struct module *module = call->module;
    struct device *device = device_of(ARG(call, 1, ze_device_handle_t));
    end_build(call, device);
    if (call->result || !module) {
        free(module);
        return;
    }
    module->handle = MADE(call, 3);
    module->context = ARG(call, 0, ze_context_handle_t);
    module->device = device;
    free(ls_map_take(&modules, LS_KEY(module->handle)));
    ls_map_put(&modules, LS_KEY(module->handle), module);
}

void module_destroying(struct call *call) {
    variables_forget(ARG(call, 0, ze_module_handle_t));
    free(ls_map_take(&modules, KEY(call, 0)));
}

/* Modules that are linked share their variables, so they become one program. */
void modules_linking(struct call *call) {
    uint32_t count = ARG(call, 1, void *) ? ARG(call, 0, uint32_t) : 0;
    struct module **all = call->scratch = calloc((size_t)count + 1, sizeof(void *));
    for (uint32_t i = 0; all && i < count; i++)
        all[i] = module_of(ARG(call, 1, ze_module_handle_t *)[i]);
    call->module = all ? all[0] : NULL;
    begin_build(call, !call->module ? 0 : count > 1 ? log_linked(all, count) : call->module->id);
}

void modules_linked(struct call *call) {
    struct module **all = call->scratch;
    end_build(call, call->module ? call->module->device : NULL);
    for (uint32_t i = 0; call->module && !call->result && i < ARG(call, 0, uint32_t); i++)
        if (all[i])
            all[i]->id = call->log.object;
}

void binary_given(struct call *call) {
    const struct module *module = module_of(ARG(call, 0, ze_module_handle_t));
    const uint8_t *binary = ARG(call, 2, uint8_t *);
    if (call->result || !module || !binary)
        return;
    size_t size = *ARG(call, 1, size_t *);
    uint64_t key = ls_key_of(binary, size);
    ls_log_binary(module->id, binary, size);
    struct module *copy = ls_map_get(&binaries, key) ? NULL : module_new(module->part_count);
    if (copy) {
        memcpy(copy, module, sizeof *module + module->part_count * sizeof *module->parts);
        ls_map_put(&binaries, key, copy);
    }
}

/* The interface of a module's nth SPIR-V part, looking through a binary to where it came from. */
static const Interface *nth_interface(const struct module *module, size_t n) {
    if (module->part_count == 1 && module->parts[0].origin)
        module = module->parts[0].origin;
    static const Interface none;
    return n < module->part_count ? module->parts[n].interface ?: &none : NULL;
}

const Signature *module_signature(const struct module *module, const char *name) {
    const Signature *found = NULL;
    const Interface *part;
    for (size_t n = 0; !found && (part = nth_interface(module, n)); n++)
        found = signatures_find(part->kernels, name);
    return found;
}

void variable_found(struct call *call) {
    const struct module *module = module_of(ARG(call, 0, ze_module_handle_t));
    if (module && !call->result)
        variable_add(module, ARG(call, 1, const char *));
}

/* A driver tells where those are that the module exports. */
void module_find_variables(struct module *module) {
    const Interface *part;
    for (size_t n = 0; !module->searched && (part = nth_interface(module, n)); n++)
        for (const Variable *each = part->variables; each; each = each->next)
            variable_add(module, each->name);
    module->searched = true;
}
