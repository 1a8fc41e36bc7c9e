"""Why something was not done. Each is a clause, which can follow "because"."""

from lanescope.evidence import refusals
from lanescope.wording.saved import Templates, register_templates

_TEMPLATES: Templates = {
    # Why a launch was not captured.
    refusals.OverCaptureBudget: "it did not fit the size budget",
    refusals.NotWritten: "its buffers could not be written to the disk",
    refusals.SizeUnknown: "its size was not known when it was launched",
    refusals.MutableList: "its command list can be changed after it is closed",
    refusals.NoStagingMemory: "the driver had no memory for the copies",
    refusals.CopyRefused: "the driver refused to copy its buffers",
    refusals.UnsupportedArgument: "argument {index} is {argument_type:a}",
    refusals.UnsupportedImage: (
        "argument {index} is an image with planes, mip levels, or an unknown format or pitch"
    ),
    refusals.NeverReadBack: (
        "its memory was never read back, as the run ended first or memory ran out"
    ),
    refusals.ProgramUnseen: "its program was made where the tracer could not see it",
    refusals.LoadedAsBinary: (
        "its program was loaded as a vendor binary, with no source or SPIR-V"
    ),
    refusals.CodeNotKept: (
        "its program was linked from several modules, or its code could not be stored"
    ),
    # Why a command was not replayed.
    refusals.NotAKernel: "it is not a kernel",
    refusals.NothingRan: "it has no work-items, so nothing ran",
    refusals.NotCaptured: "it was not captured; record again with --capture {kernel:shell}",
    refusals.NoProgram: "the trace does not hold its program",
    refusals.VendorBinary: (
        "its program is a vendor's binary, which holds neither source nor SPIR-V"
    ),
    refusals.NoCode: "the trace holds neither its source nor its SPIR-V",
    refusals.IncludesFile: (
        "its stored source includes another file, and a trace may not read this machine's"
    ),
    refusals.WrongArgumentCount: (
        "it takes {parameters} arguments, and the capture holds {arguments}"
    ),
    refusals.BudgetSpent: "the dispatches before it used up the size budget; replay it alone",
    refusals.NoSuchBuffer: "it has no buffer called {name}; it has {buffers:list}",
    refusals.ElementOutside: "{buffer}[{index}] is outside the buffer",
    refusals.ElementNotWritten: "none of its work-groups writes {buffer}[{index}]",
    refusals.NoSuchTexel: "{name} is not a texel of one of its images",
    refusals.TexelNotWritten: "none of its work-groups writes {name}",
    refusals.GroupStopped: "work-group {group} did not finish: {reason}",
    refusals.CannotSimulate: "{error}",
    # Why a simulation did not run to its end.
    refusals.OverSizeBudget: "its record passed the size budget of {max_bytes:size}",
    refusals.OverStepBudget: "it reached the step budget of {max_steps:,}",
    refusals.OverDefaultBudget: (
        "it passed the default step budget at step {step:,}, having run {line:line} most often; "
        "--max-steps sets another"
    ),
    refusals.HaltedAtFault: "the run was halted at its first fault ({fault})",
    refusals.MemoryNotCaptured: "{line:line} follows a pointer to memory that was not captured",
    refusals.VariableUnknown: (
        "{line:line} reads the program-scope variable {variable}, which an earlier command may "
        "have written, and that one was not replayed whole"
    ),
    refusals.Deadlocked: "the kernel is deadlocked, or loops for ever",
}
register_templates(_TEMPLATES)
