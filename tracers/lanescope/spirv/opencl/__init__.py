"""OpenCL C with a clang alone: `header` stands in for clang's, and `translating` for llvm-spirv."""
