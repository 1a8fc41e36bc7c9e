"""How each language names a kernel's lines, memory and built-in functions."""

from lanescope.evidence.kernel import GlobalId, Line
from lanescope.wording.dialects import CUDA, GENERIC, GLSL, Dialect


def line(where: Line) -> str:
    return f"line {where.number} of the SPIR-V" if where.in_listing else f"line {where.number}"


def work_item(global_id: GlobalId, dialect: Dialect) -> str:
    return f"{dialect.work_item} {global_id}"


def a(term: str) -> str:
    """A dialect's term with its article, such as 'a thread', 'an invocation' or 'an SM'."""
    return f"an {term}" if term[0] in "aeiouS" else f"a {term}"


def memory(space: str, dialect: Dialect) -> str:
    """An address space, such as 'global memory'."""
    return dialect.local_memory if space == "local" else f"{space} memory"


def fence_flag(space: str) -> str:
    return f"CLK_{space.upper() if space in ('local', 'image') else 'GLOBAL'}_MEM_FENCE"


def barrier(space: str, dialect: Dialect) -> str:
    """The call that orders an address space for a work-group, as code."""
    fence = "memoryBarrierImage" if space == "image" else "memoryBarrierBuffer"
    glsl = "`barrier()`" if space == "local" else f"`{fence}(); barrier()`"
    return dialect.choose(
        {GENERIC: f"`barrier({fence_flag(space)})`", GLSL: glsl, CUDA: "`__syncthreads()`"}
    )


def wait_for_copy(dialect: Dialect) -> str:
    """The function that waits for an async copy. GLSL has none, so it gets SPIR-V's."""
    return dialect.choose(
        {GENERIC: "wait_group_events", GLSL: "OpGroupWaitEvents", CUDA: "cooperative_groups::wait"}
    )


def local_id(dialect: Dialect) -> str:
    return dialect.choose(
        {GENERIC: "get_local_id(0)", GLSL: "gl_LocalInvocationIndex", CUDA: "threadIdx.x"}
    )


def global_id(dialect: Dialect) -> str:
    return dialect.choose(
        {
            GENERIC: "get_global_id(0)",
            GLSL: "gl_GlobalInvocationID.x",
            CUDA: "blockIdx.x * blockDim.x + threadIdx.x",
        }
    )


def global_size(dialect: Dialect) -> str:
    return dialect.choose(
        {
            GENERIC: "get_global_size(0)",
            GLSL: "gl_NumWorkGroups.x * gl_WorkGroupSize.x",
            CUDA: "gridDim.x * blockDim.x",
        }
    )


def private_variable(dialect: Dialect) -> str:
    local = "a local variable"
    return dialect.choose({GENERIC: "a private variable", GLSL: local, CUDA: local})
