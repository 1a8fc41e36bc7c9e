"""The sentences for a trace's problems."""

from lanescope.evidence import problems
from lanescope.evidence.saved import SavedEvidence, Sentence
from lanescope.wording.dialects import Dialect
from lanescope.wording.differences.structure import format_failed_call
from lanescope.wording.renderer import Words, words
from lanescope.wording.saved import Templates, register_templates

_TEMPLATES: Templates = {
    # Importing.
    problems.UnreadableLines: "{count:#line} could not be read",
    problems.RepairedEvents: "A raw quote or backslash was repaired in {count:#event}",
    problems.BadCharacters: (
        "{count:#character} in the wrong encoding had to be replaced with \ufffd"
    ),
    problems.BadCompression: (
        "The compressed data is cut short or damaged; it was read up to there"
    ),
    problems.FileCutShort: "The file is cut short, so its last events may be missing",
    problems.NotEvents: "{count:#item} with no phase (ph) had to be left out",
    problems.UntimedEvents: "{count:#event} with no usable time (ts, dur) had to be left out",
    problems.UnopenedSlices: "{count:#end event} with no beginning had to be left out",
    problems.UnclosedSlices: "{count:#slice} began and never ended",
    problems.NeverRan: (
        "The outcome of {count:#command} is unknown: submitted, but never seen to run. The "
        "program may have ended without waiting"
    ),
    problems.NoDeviceTimes: (
        "The file has {count:#enqueue} but no device times. Trace again with the profiler's "
        "device timing on"
    ),
    problems.NoDeviceCommands: (
        "The file, read as {read_as}, has no device commands, so nothing about a device was "
        "checked. Trace again with the profiler's device tracing on"
    ),
    problems.QueueUnknown: (
        "The file has one track for each kernel name, so the queue of {count:#command} is not known"
    ),
    problems.QueuesAmbiguous: (
        "{count:#queue} numbered 10, 20 and so on may have been merged with 1, 2 and so on: a "
        "JSON tool that rewrites this file turns the track 9.10 into 9.1. Import the "
        "original"
    ),
    problems.ImpossibleImportedTimes: (
        "Impossible timestamps keep {count:#command} out of the totals: outside the run, "
        "ending before the start, or spanning later commands of an in-order queue"
    ),
    problems.ClockOffset: (
        "The clock of {device} is out by at least {lead_ns:duration}: the file has "
        "{count:#command} starting before being submitted"
    ),
    # Cropping and merging.
    problems.Cropped: "The chosen range of time leaves out {count:#command}",
    problems.NoWallClock: (
        "A trace had no wall clock, so all were merged as if they had started together"
    ),
    problems.SeveralMachines: (
        "Processes on different machines are aligned only as well as their wall clocks"
    ),
    # The recorded program.
    problems.EndedBySignal: "The program was ended by signal {signal} ({name})",
    problems.TimedOut: "The program was stopped at its timeout, after {timeout_s:g} s",
    problems.ProcessesOutlived: (
        "Processes outlived the program, and what they did later is missing"
    ),
    problems.KernelsUnseen: "Some launches are not seen: {cause}",
    problems.NoLaunches: "Submissions were seen, but no launches. The likely cause: {cause}",
    problems.InCommandBuffers: (
        "they are inside command buffers, each of which is recorded as one command"
    ),
    problems.InGraphs: "they are inside graphs, each replay of which is recorded as one command",
    problems.UntracedExtension: (
        "they went through an extension that is not traced ({functions:list})"
    ),
    problems.NoneOrUnknownCall: (
        "the program made none, or made them with a call that is newer than the tracer"
    ),
    problems.OnlyTransfers: "the program only moves memory",
    # Its logs.
    problems.LogUnreadable: "A log could not be read: {error}",
    problems.LogDamaged: "The log {log} is damaged: {error}",
    problems.UnreadableRecords: "Records of a log could not be read",
    problems.LogFull: (
        "The log could not grow ({error}), so the rest of the run's records were lost"
    ),
    # Its commands.
    problems.NeverEnded: "Commands were submitted but never seen to end: outcome unknown",
    problems.NeverSignalled: "Commands wait for an event that was never signalled",
    problems.CommandsFailed: "Commands ended with an error",
    problems.NoTimestamps: "The driver gave no timestamps for some commands",
    problems.ImpossibleTimes: "Commands have impossible timestamps, and are left out of totals",
    problems.TimerStuck: (
        "{device} gives every command the same timestamps, so their timing is unknown"
    ),
    # Capturing.
    problems.LaunchesNotCaptured: "Launches of {kernel} were not captured: {reason}",
    problems.UploadsNotKept: (
        "The data of uploads was not kept: they may fill half of the size budget"
    ),
    problems.TransfersNotKept: "The size budget had no room for the data to check transfers by",
    problems.MacrosUnknown: (
        "The device's compiler could not be asked whether it defines {names:list}, so kernels "
        "that test that may be read otherwise than they ran"
    ),
    problems.SpirvUnreadable: (
        "The SPIR-V of {kernel} could not be read, so what it reads and writes may be overstated: "
        "{error}"
    ),
    # What a tracer could not do.
    problems.NoTracingLayer: (
        "The Level Zero loader has no tracing layer (libze_tracing_layer.so.1), so nothing "
        "was traced"
    ),
    problems.TracerRefused: "The Level Zero loader refused the tracer, so nothing was traced",
    problems.SecondLoader: "A process holds two Level Zero loaders; only the first was traced",
    problems.PythonUnreadable: (
        "The stacks lack Python's lines, which need CPython 3.10 to 3.14 with its global lock"
    ),
    problems.SecondExtension: (
        "Two Level Zero drivers offer the same extension; only the first was traced"
    ),
    problems.TracerOutOfMemory: "The tracer ran out of memory, and lost commands",
    problems.ListChanged: (
        "A command list was changed after it was closed; its commands are shown with the "
        "kernels, sizes and events that they had at first"
    ),
    problems.UnknownList: "Commands were appended to a list that the tracer did not see made",
    problems.OutOfEvents: (
        "The driver would not give the tracer more events, so some commands have no times"
    ),
    problems.InjectedCallRefused: (
        "The driver refused a call that the tracer added, so times or captures are missing"
    ),
    problems.EventWithoutTimestamps: (
        "A command has no times, because its event has no timestamps that can be read (it is "
        "shared between processes or mapped, its list is mutable, or the driver refused them)"
    ),
    problems.OrderAdded: (
        "To time a command whose event the device resets, the tracer made the next one in its "
        "list wait for it; untraced, they may overlap. Reset events from the host to avoid this"
    ),
    problems.QueueOrderChanged: (
        "A queue's ordering was changed while in use; it is shown as it was created"
    ),
    problems.LoaderFoundLate: (
        "A second OpenCL loader was loaded while queues existed, so the first calls through it "
        "may be missing. Import its library before making a queue"
    ),
    problems.BlobNotWritten: "Code or buffer contents could not be written to the disk",
    # Simulating.
    problems.SimulationStopped: "{kernel}: {reason}",
    problems.ConstantNotSet: (
        "The __constant__ variable {name} is all zeros, for host code is not run. To set it, give "
        "the launch a buffer of that name"
    ),
    problems.LaunchGuessed: (
        "The launch's sizes and values are a guess, from the kernel's code. What is found may "
        "be the guess's fault"
    ),
    problems.DispatchesNotRun: "The dispatches after it were not run",
    problems.ReplayStopped: "The replay of {kernel} (command {command}): {reason}",
}
register_templates(_TEMPLATES)


def with_count(message: str, evidence: SavedEvidence, count: int) -> str:
    """A problem's message, and then its count unless the message gives that."""
    if isinstance(evidence, Sentence):
        stated = evidence.count == count
    else:
        stated = "{count" in _TEMPLATES.get(type(evidence), "")
    return message if stated or count == 1 else f"{message} ({count:,} times)"


@words.register
def _never_loaded(record: problems.NeverLoaded, dialect: Dialect) -> Words:
    causes = [f"{api} cannot be traced: {why}." for api, why in record.untraceable]
    if record.loaders_lack_layers:
        causes.append("No OpenCL loader here takes layers; `lanescope doctor` says how to get one.")
    if folder := record.deleted_folder:
        causes.append(f"Its logs may also have been deleted with their folder, {folder}.")
    if record.disk_full:
        causes.append("The disk was full.")
    causes.append(
        "The program may have made no OpenCL or Level Zero call, found no driver, cleared its "
        "environment, run setuid or in a container, or used a loader that ignores layers (set "
        "LANESCOPE_OPENCL_LOADER to the path of the system's libOpenCL.so.1)."
    )
    return Words(f"The tracer never loaded. {' '.join(causes)}")


@words.register
def _binaries_loaded(record: problems.BinariesLoaded, dialect: Dialect) -> Words:
    loaded = "Kernels were loaded as binaries, which cannot be replayed"
    if record.library:
        return Words(
            f"{loaded}. If they came from {record.library}'s cache, usually {record.cache}, "
            "clear that and record again"
        )
    return Words(
        f"{loaded}. If a library caches its builds, usually in a folder under ~/.cache, clear "
        "that and record again: a binary that is built while recording keeps its source"
    )


@words.register
def _submission_failed(record: problems.SubmissionFailed, dialect: Dialect) -> Words:
    return Words(format_failed_call(record.call))


@words.register
def _nothing_submitted(record: problems.NothingSubmitted, dialect: Dialect) -> Words:
    why = f": {format_failed_call(record.failure)}" if record.failure else ""
    return Words(f"The tracer loaded, but the program submitted nothing to a device{why}")


@words.register
def _nothing_captured(record: problems.NothingCaptured, dialect: Dialect) -> Words:
    wanted = " or ".join(f"'{glob}'" for glob in record.globs)
    if record.occurrences:
        wanted += f" at occurrence {record.occurrences}"
    ran = ", ".join(record.kernels) + (", ..." if record.more_kernels else "") or "none"
    return Words(f"Nothing was captured: no launch matches {wanted}. Kernels that ran: {ran}")
