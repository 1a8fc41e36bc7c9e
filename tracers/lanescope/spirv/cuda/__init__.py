"""CUDA's front end, which needs a clang and no toolkit.

`compiling` preprocesses a file. `building` has clang make LLVM's text of its device code, with the
headers in include/, while `host_code` takes out the rest. `translating` makes SPIR-V of that text.
llvm-spirv is not used, so that every clang gives the same.
"""
