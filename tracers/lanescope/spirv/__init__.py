"""SPIR-V: `reader.read_module` takes binary or text; `compilers` takes OpenCL C, CUDA and GLSL."""
