/* Programs: their code, and each build. */
#include "layer.h"

#include <limits.h>
#include <stdio.h>

#define POCL_PREFIX "_cl_"

enum { MOST_DEVICES = 64, LONGEST_LOG = 64 << 10 };

typedef void (*notify_fn)(cl_program, void *);

struct program {
    ls_id id;
    bool built, is_spirv;
    uint64_t code, constants, options; /* hashes */
    notify_fn notify;                  /* the program's callback for the build under way */
    char *source;                      /* kept only if it includes files, or holds POCL_PREFIX */
};

/* Entries stay until their handle is reused: kernels outlive the program's last reference. */
static struct ls_map programs;

ls_id find_program(cl_program handle) {
    const struct program *program = find(&programs, handle);
    return program ? program->id : 0;
}

uint64_t code_of_program(cl_program handle) {
    const struct program *program = find(&programs, handle);
    return program ? program->code ^ program->constants ^ program->options : 0;
}

static uint64_t hash_of_options(const char *options) {
    return options ? ls_hash(options, strlen(options)).high : ls_hash("", 0).high;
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
    if (program && code) {
        program->is_spirv = !strcmp(key, "spirv");
        program->code = ls_hash(code, size).low;
    }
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
        if (!spirv)
            ls_log_binary_loaded(find_program(handle), binaries[0], sizes[0]);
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
    struct program *program = status == CL_SUCCESS ? find(&programs, handle) : NULL;
    if (program) {
        ls_log_constant(program->id, index, value, size);
        uint64_t parts[] = {program->constants, index, ls_hash(value, size).low};
        program->constants = ls_hash(parts, sizeof parts).low;
    }
    return status;
}

/* A binary that is loaded later, by any process, is known by its hash. */
static cl_int get_program_info(cl_program handle, cl_program_info name, size_t capacity, void *out,
                               size_t *size_out) {
    cl_int status = next.clGetProgramInfo(handle, name, capacity, out, size_out);
    size_t sizes[MOST_DEVICES], size = 0;
    if (status != CL_SUCCESS || name != CL_PROGRAM_BINARIES || !out ||
        next.clGetProgramInfo(handle, CL_PROGRAM_BINARY_SIZES, sizeof sizes, sizes, &size))
        return status;
    unsigned char **binaries = out;
    for (size_t i = 0; i < size / sizeof *sizes && i < capacity / sizeof *binaries; i++)
        if (binaries[i] && sizes[i])
            ls_log_binary(find_program(handle), binaries[i], sizes[i]);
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
        program->options = hash_of_options(options);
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

/* The caller frees it. NULL if the driver gives none. */
static char *build_log(cl_program handle, cl_device_id device) {
    size_t size = 0;
    if (next.clGetProgramBuildInfo(handle, device, CL_PROGRAM_BUILD_LOG, 0, NULL, &size))
        return NULL;
    char *log = calloc(size + 1, 1);
    if (log)
        next.clGetProgramBuildInfo(handle, device, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    if (log && size > LONGEST_LOG)
        log[LONGEST_LOG] = 0;
    return log;
}

/* The first device that it failed for, or else the first that it was built for; or NULL. */
static cl_device_id device_of_build(cl_program handle) {
    cl_device_id devices[MOST_DEVICES], first = NULL;
    size_t size = 0;
    next.clGetProgramInfo(handle, CL_PROGRAM_DEVICES, sizeof devices, devices, &size);
    size_t count = size <= sizeof devices ? size / sizeof(cl_device_id) : 0;
    for (size_t i = 0; i < count; i++) {
        cl_build_status status = CL_BUILD_NONE;
        next.clGetProgramBuildInfo(handle, devices[i], CL_PROGRAM_BUILD_STATUS, sizeof status,
                                   &status, NULL);
        if (status == CL_BUILD_ERROR)
            return devices[i];
        if (!first && status != CL_BUILD_NONE)
            first = devices[i];
    }
    return first;
}

static void log_outcome(ls_id id, cl_program handle) {
    cl_device_id built_for = id ? device_of_build(handle) : NULL;
    const struct device *device = built_for ? find_device(built_for) : NULL;
    if (!device)
        return;
    char *log = build_log(handle, built_for);
    struct ls_metadata record = ls_metadata_begin("program", id);
    ls_metadata_int(&record, "device", device->id);
    ls_metadata_text(&record, "log", log);
    ls_metadata_end(&record);
    free(log);
}

/* A build with a callback may go on after its call, and the callback may release the program. */
static void build_ended(cl_program handle, void *data) {
    const struct program *program = find(&programs, handle);
    log_outcome(program->id, handle);
    program->notify(handle, data);
}

static notify_fn with_outcome(cl_program handle, notify_fn notify) {
    struct program *program = notify ? find(&programs, handle) : NULL;
    if (program)
        program->notify = notify;
    return program ? build_ended : notify;
}

static cl_int build(cl_program handle, cl_uint count, const cl_device_id *devices,
                    const char *options, notify_fn notify, void *data) {
    struct ls_call call = begin_build(LS_NAME("clBuildProgram"), handle, options);
    cl_int status =
        next.clBuildProgram(handle, count, devices, options, with_outcome(handle, notify), data);
    ls_call_end(&call, status);
    if (!notify)
        log_outcome(call.object, handle);
    return status;
}

static cl_int compile(cl_program handle, cl_uint count, const cl_device_id *devices,
                      const char *options, cl_uint header_count, const cl_program *headers,
                      const char **header_names, notify_fn notify, void *data) {
    struct ls_call call = begin_build(LS_NAME("clCompileProgram"), handle, options);
    cl_int status = next.clCompileProgram(handle, count, devices, options, header_count, headers,
                                          header_names, with_outcome(handle, notify), data);
    ls_call_end(&call, status);
    if (!notify)
        log_outcome(call.object, handle);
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
                                notify_fn notify, void *data, cl_int *status_out) {
    struct ls_call call = ls_call_begin(LS_NAME("clLinkProgram"), LS_CALL_BUILD);
    ls_log_call(&call);
    cl_int status = CL_SUCCESS;
    cl_program handle = next.clLinkProgram(context, count, devices, options, part_count, parts,
                                           notify, data, &status);
    if (handle) {
        struct program *program = add_program(handle, call.object = ls_new_id());
        for (cl_uint i = 0; program && i < part_count; i++)
            program->code = 31 * program->code + code_of_program(parts[i]);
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
    if (!notify)
        log_outcome(call.object, handle);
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
    table->clGetProgramInfo = get_program_info;
    table->clBuildProgram = build;
    table->clCompileProgram = compile;
    table->clLinkProgram = link_programs;
}
