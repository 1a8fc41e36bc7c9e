"""Amber's scripts whose compute shaders use images. It reads only as much AmberScript as they do.

Nothing is drawn. A script that draws still has its compute shaders run, on images of zeros.
"""

import re

import numpy as np

from lanescope.devices.model import load_device
from lanescope.sim.job import Buffer, ImageView, Job, Pointer
from lanescope.sim.tiers import run_job
from lanescope.spirv.compilers import compile_program
from lanescope.spirv.image_types import declared_image
from lanescope.trace.errors import InputError
from lanescope.trace.images import (
    Addressing,
    ChannelOrder,
    ChannelType,
    Filter,
    Image,
    ImageKind,
    Sampler,
    texel_format,
)

SHADER = re.compile(r"(?ms)^SHADER (\w+) (\w+) (GLSL|OPENCL-C)\n(.*?)^END$")
FORMATS = {
    "R8G8B8A8_UNORM": ("RGBA", "UNORM_INT8"),
    "B8G8R8A8_UNORM": ("BGRA", "UNORM_INT8"),
    "R32G32B32A32_SFLOAT": ("RGBA", "FLOAT"),
    "vec4<float>": ("RGBA", "FLOAT"),
    "vec3<float>": ("RGB", "FLOAT"),
    "vec2<float>": ("RG", "FLOAT"),
    "float": ("R", "FLOAT"),
    "int32": ("R", "SIGNED_INT32"),
    "vec4<int32>": ("RGBA", "SIGNED_INT32"),
}
FRAMEBUFFER_SIDE = 256


def tests(checkout):
    def uses_images(path):
        shaders = SHADER.findall(path.read_text())
        return any(
            stage == "compute" and re.search(r"\b[iu]?(image|sampler|texture)([123]|Buf)", text)
            for stage, _, _, text in shaders
        )

    return sorted(filter(uses_images, (checkout / "tests/cases").glob("*.amber")))


def failure(path, build_options):
    try:
        return Script(path.read_text(), build_options).failure()
    except InputError as error:
        return f"refused: {error}"


def after(words, key, usual=None):
    return words[words.index(key) + 1] if key in words else usual


class Memory:
    """A BUFFER or an IMAGE."""

    def __init__(self, words):
        order, of = FORMATS[after(words, "FORMAT") or after(words, "DATA_TYPE")]
        self.held = ChannelOrder(order), ChannelType(of)
        self.form = texel_format(*self.held)
        usual = [FRAMEBUFFER_SIDE] * 2 + [1] if "FORMAT" in words else [1] * 3
        keys = ("WIDTH", "HEIGHT", "DEPTH")
        self.sides = [int(after(words, *each)) for each in zip(keys, usual, strict=True)]
        self.samples = int(after(words, "SAMPLES", 1))
        if "DATA" in words:
            numbers = np.array(words[words.index("DATA") + 1 : -1], float)
        else:
            count = int(after(words, "SIZE", np.prod(self.sides) * self.samples))
            numbers = np.full(count * self.form.numbers, float(after(words, "FILL", 0)))
        self.numbers = numbers.astype(self.form.dtype)
        self.buffer = Buffer(words[1], self.numbers.view(np.uint8))

    def given_as(self, module, of, offset=0):
        if not of.is_image:
            return Pointer(self.buffer, offset)
        kind = declared_image(module, of).kind
        texels = len(self.numbers) // self.form.numbers
        sides = [texels] if kind is ImageKind.ONE_D_BUFFER else self.sides
        return ImageView(self.buffer, Image(kind, *self.held, *sides, layers=self.samples))


class Script:
    def __init__(self, text, build_options):
        self.modules = {
            name: compile_program(source, "shader.comp")
            if language == "GLSL"
            else compile_program(source, "kernel.cl", build_options)
            for stage, name, language, source in SHADER.findall(text)
            if stage == "compute"
        }
        text = re.sub(r"#.*|\\\n", " ", SHADER.sub("", text))
        text = re.sub(r"(?s)\bDATA\s.*?\bEND\b", lambda data: " ".join(data[0].split()), text)
        self.lines = [line.split() for line in text.splitlines() if line.strip()]
        self.named, self.pipelines = {}, {}

    def failure(self):
        pipeline, draws = [], any(each[:2] == ["PIPELINE", "graphics"] for each in self.lines)
        for words in self.lines:
            match words:
                case ["BUFFER" | "IMAGE", name, *_]:
                    self.named[name] = Memory(words)
                case ["SAMPLER", name, *_]:
                    mode = after(words, "ADDRESS_MODE_U", "repeat").replace("_", "-")
                    smoothing = Filter(after(words, "MAG_FILTER", "nearest"))
                    self.named[name] = Sampler(True, Addressing(mode), smoothing)
                case ["PIPELINE", stage, name]:
                    pipeline = []
                    self.pipelines |= {name: pipeline} if stage == "compute" else {}
                case ["ATTACH" | "BIND", *_]:
                    pipeline.append(words)
                case ["RUN", name, *groups] if name in self.pipelines:
                    if faults := run_job(self.job(self.pipelines[name], groups)).faults:
                        return faults[0].message
                case ["EXPECT", *_] if not draws and not self.holds(words):
                    return f"{' '.join(words)} does not hold"
        return "its compute shader runs, but it checks only what it draws" if draws else ""

    def job(self, pipeline, groups):
        (attach, *binds), arguments, descriptors = pipeline, {}, {}
        module = self.modules[attach[1]]
        entry = module.entry_point(after(attach, "ENTRY_POINT"))
        types = {each.name: each.type for each in entry.parameters} | {
            module.descriptor_of(each.result): module.types[each.type].pointee
            for each in module.variables
        }
        for words in binds:
            place = after(words, "ARG_NAME") or tuple(
                int(after(words, key)) for key in ("DESCRIPTOR_SET", "BINDING")
            )
            for index, name in enumerate(words[2 : words.index("AS") if "AS" in words else 3]):
                given, offset = self.named[name], int(after(words, "DESCRIPTOR_OFFSET", 0))
                if isinstance(given, Memory):
                    given = given.given_as(module, types[place], offset)
                if isinstance(place, str):
                    arguments[place] = given
                else:
                    descriptors[*place, index] = given
        local = entry.local_size or (1, 1, 1)
        size = tuple(int(count) * each for count, each in zip(groups, local, strict=True))
        listed = [arguments[each.name] for each in entry.parameters]
        device = load_device("h100")
        return Job(
            module, entry.name, size, local, device, arguments=listed, descriptors=descriptors
        )

    def holds(self, words):
        memory = self.named[words[1]]
        match words[2:]:
            case ["EQ_BUFFER", other]:
                return np.array_equal(memory.numbers, self.named[other].numbers)
            case ["IDX", offset, "EQ", *values]:
                found = memory.numbers[int(offset) // memory.numbers.itemsize :][: len(values)]
                return np.allclose(found, np.array(values, float), rtol=1e-6, atol=0)
            case ["IDX", x, y, "SIZE", width, height, "EQ_RGBA", *colour]:
                rows = memory.numbers.reshape(-1, memory.sides[0], 4)[int(y) :, int(x) :]
                return (rows[: int(height), : int(width)] == np.array(colour, int)).all()
        raise InputError(f"{' '.join(words)} is not understood")
