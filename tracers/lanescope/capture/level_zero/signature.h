/* The parameters of a SPIR-V module's kernels, and its variables. The newest launch call passes
 * arguments without their sizes, and no call of the API gives them. */
#ifndef LANESCOPE_SIGNATURE_H
#define LANESCOPE_SIGNATURE_H

#include <stddef.h>
#include <stdint.h>

#define SPIRV_MAGIC 0x07230203u
#define SPIRV_HEADER_WORDS 5

typedef enum {
    PARAMETER_VALUE,
    PARAMETER_POINTER,
    PARAMETER_LOCAL,
    PARAMETER_HANDLE, /* an image or a sampler */
} ParameterKind;

typedef struct {
    ParameterKind kind;
    uint32_t size;
} Parameter;

typedef struct Signature {
    struct Signature *next;
    char *name;
    uint32_t count;
    Parameter *parameters;
} Signature;

/* A program-scope variable in global memory that the module exports. */
typedef struct Variable {
    struct Variable *next;
    char name[];
} Variable;

typedef struct {
    Signature *kernels; /* in the module's order */
    Variable *variables;
} Interface;

/* Empty if the module is not SPIR-V. */
Interface interface_read(const void *module, size_t bytes);
const Signature *signatures_find(const Signature *first, const char *name);
/* How many bytes the value of a specialisation constant has; 0 if the module has no such one. */
size_t constant_size(const void *module, size_t bytes, uint32_t constant);

#endif
