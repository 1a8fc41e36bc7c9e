/* Programs: their code, and each build. */
#include "layer.h"

#include <limits.h>
#include <stdio.h>

#define POCL_PREFIX "_cl_"

struct program {
    ls_id id;
    bool built, is_spirv;
    char *source; /* kept only if it includes files, or holds POCL_PREFIX */
};

/* Entries stay until their handle is reused: kernels outlive the program's last reference. */
static struct ls_map programs;

ls_id find_program(cl_program handle) {
    const struct program *program = find(&programs, handle);
    return program ? program->id : 0;
}

/* PoCL renames built-ins with macros, which also catch a kernel that is called `step` or `dot`. */
const char *name_in_source(cl_program handle, const char *name) {
    const struct program *program = find(&programs, handle);
    if (strncmp(name, POCL_PREFIX, strlen(POCL_PREFIX)) || !program || program->is_spirv ||
        (program->source && strstr(program->source, name)))
        return name;
    return name + strlen(POCL_PREFIX);
}

static struct program *add_program(cl_program handle, ls_id id) {
    struct program *program = calloc(1, sizeof *program);
    if (program)
        program->id = id;
    struct program *earlier = remember(&programs, handle, program);
    if (earlier)
        free(earlier->source);
    free(earlier);
    return program;
}

/* `key` says what the code is: "source", "spirv" or "binary". */
static struct program *created(cl_program handle, const char *key, const void *code, size_t size) {
    if (!handle)
        return NULL;
    ls_id id = ls_new_id();
    struct ls_metadata record = ls_metadata_begin("program", id);
    if (code)
        ls_metadata_code(&record, key, code, size);
    ls_metadata_end(&record);
    struct program *program = add_program(handle, id);
    if (program)
        program->is_spirv = code && !strcmp(key, "spirv");
    return program;
}

static cl_program create_with_source(cl_context context, cl_uint count, const char **parts,
                                     const size_t *sizes, cl_int *status) {
    cl_program handle = next.clCreateProgramWithSource(context, count, parts, sizes, status);
    char *source = NULL;
    size_t size = 0;
    FILE *stream = handle ? open_memstream(&source, &size) : NULL;
    if (stream) {
        for (cl_uint i = 0; i < count; i++)
            fwrite(parts[i], 1, strnlen(parts[i], sizes && sizes[i] ? sizes[i] : INT_MAX), stream);
        fclose(stream);
    }
    struct program *program = created(handle, "source", source, size);
    if (program && source && (strstr(source, "include") || strstr(source, POCL_PREFIX)))
        program->source = source;
    else
        free(source);
    return handle;
}

cl_program program_from_il(cl_program handle, const void *il, size_t size) {
    created(handle, "spirv", il, size);
    return handle;
}

static cl_program create_with_il(cl_context context, const void *il, size_t size, cl_int *status) {
    return program_from_il(next.clCreateProgramWithIL(context, il, size, status), il, size);
}

static cl_program create_with_binary(cl_context context, cl_uint count, const cl_device_id *devices,
                                     const size_t *sizes, const unsigned char **binaries,
                                     cl_int *statuses, cl_int *status) {
    cl_program handle =
        next.clCreateProgramWithBinary(context, count, devices, sizes, binaries, statuses, status);
    if (handle) {
        bool spirv = sizes[0] >= 4 && memcmp(binaries[0], "\x03\x02\x23\x07", 4) == 0;
        created(handle, spirv ? "spirv" : "binary", binaries[0], sizes[0]);
    }
    return handle;
}

static cl_program create_with_built_in_kernels(cl_context context, cl_uint count,
                                               const cl_device_id *devices, const char *names,
                                               cl_int *status) {
    cl_program handle =
        next.clCreateProgramWithBuiltInKernels(context, count, devices, names, status);
    created(handle, NULL, NULL, 0);
    return handle;
}

static cl_int set_constant(cl_program handle, cl_uint index, size_t size, const void *value) {
    cl_int status = next.clSetProgramSpecializationConstant(handle, index, size, value);
    if (status == CL_SUCCESS)
        ls_log_constant(find_program(handle), index, value, size);
    return status;
}

/* A program that is built again gets a new id, as its options may differ. */
static struct ls_call begin_build(ls_id name, cl_program handle, const char *options) {
    struct program *program = find(&programs, handle);
    if (program) {
        ls_id earlier = program->built ? program->id : 0;
        if (earlier)
            program->id = ls_new_id();
        program->built = true;
        struct ls_metadata record = ls_metadata_begin("program", program->id);
        ls_metadata_int(&record, "rebuilds", earlier);
        ls_metadata_text(&record, "options", options);
        ls_metadata_end(&record);
        log_includes(program->id, program->source, options);
    }
    struct ls_call call = ls_call_begin(name, LS_CALL_BUILD);
    call.object = program ? program->id : 0;
    ls_log_call(&call);
    return call;
}

/* NVIDIA's log has the register counts, if the program asked for them. */
static void log_build_log(ls_id id, cl_program handle, const char *options) {
    cl_device_id devices[64];
    char log[16384] = "";
    if (!options || !strstr(options, "-cl-nv-verbose") ||
        next.clGetProgramInfo(handle, CL_PROGRAM_DEVICES, sizeof devices, devices, NULL) ||
        next.clGetProgramBuildInfo(handle, devices[0], CL_PROGRAM_BUILD_LOG, sizeof log - 1, log,
                                   NULL))
        return;
    struct ls_metadata record = ls_metadata_begin("program", id);
    ls_metadata_text(&record, "log", log);
    ls_metadata_end(&record);
}

static cl_int build(cl_program handle, cl_uint count, const cl_device_id *devices,
                    const char *options, void (*notify)(cl_program, void *), void *data) {
    struct ls_call call = begin_build(LS_NAME("clBuildProgram"), handle, options);
    cl_int status = next.clBuildProgram(handle, count, devices, options, notify, data);
    ls_call_end(&call, status);
    if (status == CL_SUCCESS && !notify)
        log_build_log(call.object, handle, options);
    return status;
}

static cl_int compile(cl_program handle, cl_uint count, const cl_device_id *devices,
                      const char *options, cl_uint header_count, const cl_program *headers,
                      const char **header_names, void (*notify)(cl_program, void *), void *data) {
    struct ls_call call = begin_build(LS_NAME("clCompileProgram"), handle, options);
    cl_int status = next.clCompileProgram(handle, count, devices, options, header_count, headers,
                                          header_names, notify, data);
    ls_call_end(&call, status);
    for (cl_uint i = 0; status == CL_SUCCESS && i < header_count; i++) {
        const struct program *header = find(&programs, headers[i]);
        if (!header)
            continue;
        struct ls_metadata record = ls_metadata_begin("header", call.object);
        ls_metadata_text(&record, "name", header_names[i]);
        ls_metadata_int(&record, "program", header->id);
        ls_metadata_end(&record);
        if (header->source)
            log_includes(call.object, header->source, options);
    }
    return status;
}

static cl_program link_programs(cl_context context, cl_uint count, const cl_device_id *devices,
                                const char *options, cl_uint part_count, const cl_program *parts,
                                void (*notify)(cl_program, void *), void *data,
                                cl_int *status_out) {
    struct ls_call call = ls_call_begin(LS_NAME("clLinkProgram"), LS_CALL_BUILD);
    ls_log_call(&call);
    cl_int status = CL_SUCCESS;
    cl_program handle = next.clLinkProgram(context, count, devices, options, part_count, parts,
                                           notify, data, &status);
    if (handle) {
        add_program(handle, call.object = ls_new_id());
        char linked[11 * (size_t)part_count + 1], *end = linked;
        *end = 0;
        for (cl_uint i = 0; i < part_count; i++)
            end += sprintf(end, "%u ", find_program(parts[i]));
        struct ls_metadata record = ls_metadata_begin("program", call.object);
        ls_metadata_text(&record, "linked", linked);
        ls_metadata_text(&record, "options", options);
        ls_metadata_end(&record);
    }
    ls_call_end(&call, status);
    if (status_out)
        *status_out = status;
    return handle;
}

void hook_programs(cl_icd_dispatch *table) {
    table->clCreateProgramWithSource = create_with_source;
    table->clCreateProgramWithIL = create_with_il;
    table->clCreateProgramWithBinary = create_with_binary;
    table->clCreateProgramWithBuiltInKernels = create_with_built_in_kernels;
    table->clSetProgramSpecializationConstant = set_constant;
    table->clBuildProgram = build;
    table->clCompileProgram = compile;
    table->clLinkProgram = link_programs;
}
