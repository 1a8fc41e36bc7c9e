"""The files of a reproducer that make the launch.

Of the trace, only integers reach `main.c`, and nothing the Makefile or a file's name. Names,
options and code are data files, which the program reads as it runs.
"""

from collections.abc import Iterator, Sequence
from importlib.resources import files

from lanescope.capture.level_zero_images import KINDS, format_of, sampler_fields, width_of
from lanescope.reproducer.allowances import Allowance
from lanescope.rerunning.images import cl_image, cl_sampler, host_pitches, whole_region
from lanescope.rerunning.launch import ALIGNMENT, OPENCL, Code, Launch, Local, Place, Pointer
from lanescope.trace.errors import InputError
from lanescope.trace.images import Image, ImageKind, Sampler

Files = dict[str, bytes]

_SUB_BUFFER_ALIGNMENT = 4096  # which every device's divides
_MAKEFILE = """\
CFLAGS ?= -O1 -Wall

run: reproducer
\t./reproducer

reproducer: main.c {header} data.h
\t$(CC) $(CPPFLAGS) $(CFLAGS) main.c -o $@ $(LDFLAGS) -l:{loader}.so.1 -lm

.PHONY: run
"""
_MAIN = """\
/* Runs one launch, and compares its output with what is expected. See README.txt. */
enum {{ MEMORIES = {memories:d}, CONSTANTS = {constants:d} }};
#include "{header}"

int main(void) {{
{body}
}}
"""


def host_files(launch: Launch, api: str, allowed: Sequence[Allowance]) -> Files:
    header, loader = (
        ("opencl.h", "libOpenCL") if api == OPENCL else ("level_zero.h", "libze_loader")
    )
    made = {
        name: files(__package__).joinpath("c", name).read_bytes() for name in (header, "data.h")
    }
    steps = (
        _building(launch.code, launch.kernel, made),
        _allocating(launch, api, made),
        _launching(launch, api, made),
        _comparing(launch, allowed, made),
    )
    paragraphs = ("\n".join(f"    {line}" for line in step) for step in steps)
    made["main.c"] = _MAIN.format(
        memories=len(launch.memories),
        constants=len(launch.code.constants),
        header=header,
        body="\n\n".join(filter(None, paragraphs)),
    ).encode()
    made["Makefile"] = _MAKEFILE.format(header=header, loader=loader).encode()
    return made


def add_data(made: Files, name: str, data: bytes, pointers: Sequence[Pointer] = ()) -> None:
    made[f"data/{name}"] = data
    if pointers:
        lines = (f"{at:d} {memory:d} {offset:d}\n" for at, memory, offset in pointers)
        made[f"data/{name}.pointers"] = "".join(lines).encode()


def _building(code: Code, kernel: str, made: Files) -> Iterator[str]:
    yield "open_device();"
    if len(code.units) > 1:
        yield "cl_program units[] = {"
        for number, (source, options) in enumerate(code.units, 1):
            made[f"unit{number}.cl"] = source.encode()
            made[f"unit{number}-options.txt"] = options.encode()
            yield f'    compile("unit{number}.cl", "unit{number}-options.txt"),'
        yield "};"
        made["options.txt"] = code.options.encode()
        yield f'link_units({len(code.units)}, units, "options.txt");'
    else:
        if code.units:
            made["kernel.cl"], made["options.txt"] = (text.encode() for text in code.units[0])
            yield 'load_source("kernel.cl");'
        else:
            made["kernel.spv"], made["options.txt"] = code.spirv, code.options.encode()
            yield 'load_spirv("kernel.spv");'
        for spec_id, value in code.constants:
            bits = int.from_bytes(value[:8], "little")
            yield f"set_constant({spec_id:d}, {len(value[:8])}, {bits:#x});"
        yield 'build("options.txt");'
    made["kernel-name.txt"] = kernel.encode()
    yield 'create_kernel("kernel-name.txt");'


def _allocating(launch: Launch, api: str, made: Files) -> Iterator[str]:
    for row, memory in enumerate(launch.memories):
        size, offsets = max(len(memory.data), 1), launch.offsets_into(row)
        image = launch.image_in(row)
        add_data(made, f"{row}.input", memory.data.tobytes(), memory.pointers)
        if memory.variable:
            if api == OPENCL:
                raise InputError(f"OpenCL cannot set the program-scope variable {memory.variable}")
            add_data(made, f"{row}.variable", memory.variable.encode())
            yield f"find_variable({row}, {size});"
        elif image and (api != OPENCL or image.kind is not ImageKind.ONE_D_BUFFER):
            yield f"create_image({row}, {size}, {_image(image, api)});"
        elif api != OPENCL or memory.address or len({each % ALIGNMENT for each in offsets}) > 1:
            yield f"create_shared({row}, {size}, {memory.address % ALIGNMENT:d});"
        else:
            lead = -min(offsets, default=0) % _SUB_BUFFER_ALIGNMENT
            yield f"create_buffer({row}, {size}, {lead:d});"
    yield from (f"upload({row});" for row, each in enumerate(launch.memories) if len(each.data))


def _launching(launch: Launch, api: str, made: Files) -> Iterator[str]:
    for index, each in enumerate(launch.arguments):
        if isinstance(each, Sampler):
            fields = cl_sampler(each) if api == OPENCL else sampler_fields(each)
            yield f"set_sampler({index}, {_listed(fields)});"
        elif isinstance(each, Place) and each.image:
            yield _setting_image(launch, api, index, each, each.image)
        elif isinstance(each, Place):
            yield f"set_memory({index}, {each.memory:d}, {each.offset_bytes:d});"
        elif isinstance(each, Local):
            yield f"set_size({index}, {each.size_bytes:d});"
        else:
            add_data(made, f"{index}.argument", each.data, each.pointers)
            yield f"set_value({index});"
    if launch.uses_addresses:
        yield "allow_indirect_access();"
    sizes = zip(launch.global_size, launch.local_size, strict=False)
    if api != OPENCL and any(items % each for items, each in sizes):
        raise InputError("Level Zero has no work-groups of unequal sizes")
    for name, given, rest in (
        ("offset", launch.offset, 0),
        ("global", launch.global_size, 1),
        ("local", launch.local_size, int(bool(launch.local_size))),
    ):
        yield f"const size_t {name}[] = {{{_listed((*given, rest, rest, rest)[:3])}}};"
    yield f"launch({len(launch.global_size)}, offset, global, local);"


def _setting_image(launch: Launch, api: str, index: int, place: Place, image: Image) -> str:
    first = launch.image_in(place.memory)
    if api != OPENCL and not first:
        raise InputError("Level Zero has no images over buffers")
    if image == first and (api != OPENCL or image.kind is not ImageKind.ONE_D_BUFFER):
        return f"set_image({index}, {place.memory:d});"
    return f"set_view({index}, {place.memory:d}, {place.offset_bytes:d}, {_image(image, api)});"


def _image(image: Image, api: str) -> str:
    """A `struct image`, as the API's header has it."""
    if api == OPENCL:
        kind, *form = cl_image(image)
        width = image.width
    else:
        kind, form, width = KINDS.index(image.kind), list(format_of(image)), width_of(image)
    sizes = width, image.height, image.depth, image.layers * image.kind.is_array
    parts = (
        f"{{{_listed(each)}}}" for each in (form, sizes, whole_region(image), host_pitches(image))
    )
    return f"(struct image){{{kind:d}, {', '.join(parts)}}}"


def _listed(numbers: Sequence[int]) -> str:
    return ", ".join(f"{each:d}" for each in numbers)


def _comparing(launch: Launch, allowed: Sequence[Allowance], made: Files) -> Iterator[str]:
    yield "size_t wrong = 0;"
    for row, (memory, allowance) in enumerate(zip(launch.memories, allowed, strict=True)):
        size = allowance.element_size
        if image := allowance.image:
            add_data(made, f"{row}.channels", "\0".join(image.format.names).encode())
            is_unsigned, strides = image.format.dtype.kind == "u", _listed(image.strides)
            yield f"texels[{row}] = (struct texels){{{is_unsigned:d}, {{{strides}}}}};"
        if allowance.why_not_compared:
            yield f"leave_out({row});"
        elif len(memory.data):
            yield f"wrong += compare({row}, download({row}), {size:d});"
        if allowance.ignored:
            yield "left_out++;"
    yield "return conclude(wrong);"
