"""The sentences for a launch that was run again on a real driver."""

from lanescope.evidence import Caveat, Evidence, reruns, verdicts
from lanescope.evidence.saved import Sentence
from lanescope.wording.dialects import Dialect
from lanescope.wording.phrases import capitalised, sentence
from lanescope.wording.renderer import Words, render, words
from lanescope.wording.saved import Templates, register_templates
from lanescope.wording.units import counted

_TEMPLATES: Templates = {
    # Why it has no verdict. Each is a clause.
    reruns.Hung: "the driver was still {stage} after {timeout_s:g} s",
    reruns.BuildFailed: "it did not build: {log}",
    reruns.DriverRefused: "{error}",
    reruns.CannotProbe: "{why}",
    reruns.NoSpirv: "Level Zero needs SPIR-V, and its source did not compile: {error}",
    reruns.PointerNotCaptured: "argument {index} points to memory that was not captured",
    reruns.Shader: "it is a shader, which neither OpenCL nor Level Zero runs",
    reruns.ItemsOff: "it switches work-items off, which only the simulator can",
    reruns.Ignored: "it is left out, as asked",
    reruns.NoReference: "it ran, but the capture holds no output to compare with",
    # Caveats and reasons.
    reruns.RepeatsDiffer: "Its {runs} runs gave {outputs} different outputs.",
    reruns.PointersMoved: (
        "{count:#word} of its input held an address, and moved with the memory there; that is "
        "wrong of an integer that only looks like one."
    ),
    reruns.ComparedAsBytes: (
        "Bytes were compared, with no allowance for rounding, as it cannot be simulated: {error}."
    ),
    reruns.DriversDiffer: (
        "Likely reason: a fault in either side, or behaviour that the standard leaves open."
    ),
}
register_templates(_TEMPLATES)


@words.register
def _no_verdict(record: reruns.NoVerdict, dialect: Dialect) -> Words:
    clause = words(record.reason, dialect).message
    if clause.partition(" ")[0].islower():  # and so not the name of a call
        clause = capitalised(clause)
    return Words(sentence(clause))


@words.register
def _crashed(record: reruns.Crashed, dialect: Dialect) -> Words:
    if record.on_device:
        return Words(f"it failed on the device ({record.ending})")
    printed = f", having printed: {' / '.join(record.printed)}" if record.printed else ""
    return Words(f"the driver's process died while {record.stage} ({record.ending}){printed}")


def verdict_message(evidence: Evidence, remarks: list[Caveat], *, simulated: bool) -> str:
    """A replay's evidence, where the reference is the recording or else the simulator."""
    reference = "the simulator" if simulated else "the recording"
    if isinstance(evidence, verdicts.Identical):
        found = f"Every byte of its buffers equals {reference}'s."
    elif isinstance(evidence, verdicts.ValuesDiffer):
        found = (
            f"{counted(evidence.count, 'value differs', 'values differ')}. {evidence.first} is "
            f"{evidence.simulated} here and {evidence.recorded} in {reference}."
        )
    else:
        found = render(evidence).message
    return render(Sentence(found), remarks).message
