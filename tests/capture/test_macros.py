"""A replay takes the branches that the device's compiler took."""

import pytest

from lanescope.capture.device_compiler import DeviceCompilers
from lanescope.capture.reader.macros import asked_about
from lanescope.diagnose.findings import all_findings
from lanescope.spirv.build_options import parse_build_options
from lanescope.spirv.programs import module_of
from lanescope.trace.api_trace import Access, Program
from tests.capture.support import (
    DRIVER,
    DRIVERS,
    needs_compiler,
    needs_oclgrind,
    problems,
    record,
    replayed,
    uses_of,
    with_lanes,
)

NAMES = [
    *("cl_khr_fp16", "cl_khr_fp64", "cl_intel_subgroups", "cl_amd_media_ops", "cl_khr_subgroups"),
    *("__SPIR__", "__x86_64__", "__NV_CL_C_VERSION", "POCL_DEVICE_ADDRESS_BITS", "FP_FAST_FMAF"),
    *("__opencl_c_generic_address_space", "__FAST_RELAXED_MATH__", "M_PI_F", "fma", "GIVEN"),
]
TESTS = "".join(f"#ifdef {name}\n+ {1 << bit}\n#endif\n" for bit, name in enumerate(NAMES))
EVERY_BRANCH = f"""#define VERSION __OPENCL_VERSION__
kernel void k(global int *out) {{
    float own[4] = {{1, 2, 3, 4}};
    int bits = fma(vload4(0, own).y, 0.0f, 0.0f)\n{TESTS};
#if VERSION > 120
    bits = -bits;
#endif
    out[get_global_id(0)] = get_global_id(0) ? 1000 * VERSION + __OPENCL_C_VERSION__ : bits;
}}"""
RACE = """kernel void k(global int *out) {
#if defined(cl_amd_media_ops) || defined(__SOME_VENDOR__)
    out[get_global_id(0)] = 1;
#else
    out[0] = get_global_id(0);
#endif
}"""


@pytest.mark.parametrize("driver", DRIVERS)
def test_the_macros_are_the_compilers_own(builds, tmp_path, driver):
    run = record(tmp_path, builds, "each", EVERY_BRANCH, "-DGIVEN", driver=driver)
    bits, versions = map(int, run.output.split()[-2:])
    program, (device,) = run.trace.program_of(0), run.trace.devices
    assert [program.macros[name] is not None for name in NAMES[:-1]] == [
        bool(abs(bits) >> bit & 1) for bit in range(len(NAMES) - 1)
    ]
    assert int(program.macros["__OPENCL_VERSION__"]) == versions // 1000
    assert device.version.startswith("OpenCL ") and "cl_khr_fp64" in device.extensions
    assert ("__opencl_c_int64" in device.features) == device.version.startswith("OpenCL 3")
    assert not program.unknown_macros and not run.trace.problems


@needs_compiler
@pytest.mark.parametrize(
    ("driver", "options"),
    [
        (DRIVER, ""),
        (DRIVER, "-cl-std=CL3.0 -cl-fast-relaxed-math"),
        pytest.param("oclgrind", "-cl-std=CL1.1", marks=needs_oclgrind),
    ],
)
def test_a_replay_takes_the_devices_branches(builds, tmp_path, driver, options):
    replayed(
        record(tmp_path, builds, "each", EVERY_BRANCH, options, capture=["*"], driver=driver).trace
    )


@needs_compiler
def test_what_is_written_is_read_from_the_devices_branch(builds, tmp_path):
    source = "kernel void k(global int *o) {\n#ifndef cl_amd_media_ops\n*o = 1;\n#endif\n}"
    trace = record(tmp_path, builds, "each", source, "", driver="pocl").trace
    assert [access for *_, access in uses_of(trace, 0)] == [Access.WRITE]


@needs_compiler
@pytest.mark.parametrize(("asked", "confidence"), [(True, "proven"), (False, "likely")])
def test_nothing_is_proven_on_an_unknown_macro(builds, tmp_path, monkeypatch, asked, confidence):
    if not asked:
        monkeypatch.setattr(DeviceCompilers, "macros", lambda *_: None)
    trace = record(tmp_path, builds, "each", RACE, "", capture=["*"], driver="pocl").trace
    assert trace.program_of(0).macros["cl_amd_media_ops"] is None
    assert ("__SOME_VENDOR__" in problems(trace)) != asked
    assert trace.uses.certain[trace.uses.command == 0].any() == asked
    (race,) = (each for each in all_findings(with_lanes(trace)) if each.kind == "data-race")
    assert (race.line, race.confidence) == (5, confidence)


@pytest.mark.parametrize(
    ("source", "options", "names"),
    [
        ("int A; /*\n#if B\n*/ // #if C", "", ""),
        ("#if defined A && \\\n B > 0x1F\n#elif !C(D)\n#endif\n # ifndef E", "", "A B C D E"),
        ("#define A (B + C)\n#define D E\n#if A", "", "A B C"),
        ("#if A || B || C", "-DA=D -UB", "C D"),
        (
            "int a = __LINE__ + __OPENCL_VERSION__;\n#if __has_builtin(b)",
            "",
            "__OPENCL_VERSION__ b",
        ),
    ],
)
def test_which_names_are_asked_about(source, options, names):
    assert asked_about(source, parse_build_options(options)) == set(names.split())


@needs_compiler
def test_a_stored_macro_cannot_bring_in_code():
    macros = {"A": "1\nkernel void a() {}", "B\nkernel void b() {}\n#define C": None}
    module = module_of(Program(source="kernel void k() {}", macros=macros))
    assert [entry.name for entry in module.entry_points] == ["k"]
