"""CUDA's front end, which needs a clang and no toolkit.

`compiling` has clang make LLVM's text of the device code, with the headers in include/, and
`host_code` takes out the rest. `translating` makes SPIR-V of that text. llvm-spirv is not used: it
fails on much of C++'s debug information, and differently in each release.
"""
