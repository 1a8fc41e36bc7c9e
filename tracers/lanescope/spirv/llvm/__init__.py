"""Our own way from LLVM's text to SPIR-V, which `spirv.cuda` and `spirv.opencl` share.

`ir` reads the text, `functions` and `instructions` translate it, and `writer` makes the binary.
That is for our simulator, which lets a pointer be stored or passed as one of another type: the
casts that a validator would want there would each be a step.
"""
