"""Waste inside a kernel, and the caveats of all kernel findings."""

from collections.abc import Iterator

from lanescope.evidence.kernel import (
    AssumedGroupSize,
    AtomicContention,
    BankConflict,
    BarrierTooStrong,
    CountedAtLeast,
    Divergence,
    EstimatedRegisters,
    GuessedLaunch,
    KernelSaving,
    LowOccupancy,
    LowParallelism,
    OneInput,
    RedundantStore,
    SeveralDispatches,
    Uncoalesced,
    UnreadStore,
)
from lanescope.wording import kernel_terms as terms
from lanescope.wording.cost import limit_words
from lanescope.wording.dialects import CUDA, GENERIC, GLSL, Dialect
from lanescope.wording.kernel_terms import a, line, work_item
from lanescope.wording.phrases import capitalised
from lanescope.wording.renderer import Words, words
from lanescope.wording.units import counted, size


@words.register
def _divergence(e: Divergence, d: Dialect) -> Words:
    one, other = (work_item(each, d) for each in e.work_items)
    return Words(
        f"Lanes of one {d.subgroup}, such as {one} and {other}, go different ways on "
        f"{line(e.lines[0])}. A {d.subgroup} runs one way at a time, with the other lanes masked "
        f"off: that wastes about {e.lost_share:.0%} of all lane cycles, and the SIMT efficiency "
        f"is {e.simt_efficiency:.0%}.",
        f"Lanes diverge on {line(e.lines[0])}",
        f"Arrange the work so that the {e.subgroup_width} lanes of a {d.subgroup} go the same "
        "way and loop equally often: branch on what they share, sort the data, or launch only "
        "those that have work. Two short sides can become a select.",
    )


@words.register
def _uncoalesced(e: Uncoalesced, d: Dialect) -> Words:
    apart = f"{e.stride_bytes:,} bytes apart" if e.stride_bytes else "scattered"
    first_id = d.choose(
        {GENERIC: "dimension 0", GLSL: "`gl_LocalInvocationID.x`", CUDA: "`threadIdx.x`"}
    )
    cause = f"the addresses of neighbouring lanes in {e.memory} are {apart}"
    fix = (
        f"Let neighbouring {d.work_item}s use neighbouring elements: make the index that varies "
        f"fastest follow {first_id}, keep a struct of arrays in place of an array of structs, "
        f"or pass a tile through {d.local_memory}."
    )
    if e.lanes_in_row:
        cause = (
            f"a {d.subgroup} spans several rows of {e.memory}: only {e.lanes_in_row} lanes at a "
            "time use adjacent elements"
        )
        fix = (
            f"Lay each {d.subgroup} along one row: make the {d.work_group} wider in {first_id} "
            f"and shorter in the others, or give each {d.work_item} a vector of elements."
        )
    return Words(
        f"On {line(e.lines[0])}, {cause}. "
        f"Memory moves in sectors of {e.sector_bytes} bytes, and a {d.subgroup}'s request takes "
        f"{e.sectors / e.requests:.3g} of them, where adjacent addresses would take "
        f"{(e.sectors - e.wasted_sectors) / e.requests:.3g}.",
        f"Uncoalesced access to {e.memory}",
        fix,
    )


@words.register
def _bank_conflict(e: BankConflict, d: Dialect) -> Words:
    apart = f", as neighbouring lanes are {e.stride_bytes:,} bytes apart" if e.stride_bytes else ""
    return Words(
        f"On {line(e.lines[0])}, lanes want different words of {e.memory} from the same bank"
        f"{apart}. Each of the {e.banks} banks gives one word at a time, so the line's "
        f"{counted(e.requests, 'request')} took "
        f"{counted(e.conflicts, 'extra pass', 'extra passes')}.",
        f"Bank conflicts in {e.memory}",
        "Put neighbouring lanes in neighbouring words. For a column of a tile, make each row "
        "one element longer, as in `tile[N][N + 1]`: an odd stride reaches every bank.",
    )


@words.register
def _atomic_contention(e: AtomicContention, d: Dialect) -> Words:
    is_local, where = e.space == "local", e.element_name
    if e.addresses > 1:
        where = f"{e.addresses:,} addresses of {e.memory}"
        if e.busiest_share > max(4 / e.addresses, 0.05):
            where += f", and about {e.busiest_share:.0%} of them on {e.element_name}"
    fix = (
        f"Combine values in {d.local_memory} first, so that a {d.work_group} makes one atomic for "
        "each address, and give it many elements. Or keep several copies, far apart."
    )
    if is_local:
        fix = (
            f"Combine values in each {d.work_item} or {d.subgroup} first, or give neighbouring "
            "lanes copies of their own."
        )
    return Words(
        f"On {line(e.lines[0])}, {e.updates:,} atomics fall on {where}. Those on one address, or "
        f"{'in one bank' if is_local else 'close to it'}, take their turns.",
        f"Atomics queue on {e.memory}",
        fix,
    )


@words.register
def _redundant_store(e: RedundantStore, d: Dialect) -> Words:
    elect = {
        GENERIC: "get_sub_group_local_id() == 0",
        GLSL: "subgroupElect()",
        CUDA: "threadIdx.x % warpSize == 0",
    }
    tests = {
        "launch": f"{terms.global_id(d)} == 0",
        "work-group": f"{terms.local_id(d)} == 0",
        "subgroup": d.choose(elect),
    }
    fix = "let just one of those that store to each element do it"
    if e.shared_by:
        fix = f"let one do it: guard the store with `if ({tests[e.shared_by]})`"
    if e.space == "local":
        fix += ", and put a barrier before others read it"
    return Words(
        f"On {line(e.lines[0])}, several {d.work_item}s store the same value to {e.element_name}. "
        f"Of the line's {e.stores:,} stores, {e.repeats:,} only repeat another {d.work_item}'s.",
        f"Many {d.work_item}s store one value to {e.memory}",
        f"If each was meant to have its own element, check the index. If not, {fix}.",
    )


@words.register
def _unread_store(e: UnreadStore, d: Dialect) -> Words:
    if e.overwritten_on:
        fate = f"is overwritten on {line(e.overwritten_on)} before anything reads it"
        fix = f"Keep the value in {terms.private_variable(d)}, and store only the last one."
    else:
        fate = f"is still unread when its {d.work_group} ends"
        fix = "Take the store out, or guard it so that only what is read is written."
    share = "None" if e.unread == e.stores else f"Only {e.stores - e.unread:,}"
    return Words(
        f"What {work_item(e.work_items[0], d)} stores to {e.element_name} on {line(e.lines[0])} "
        f"{fate}. {share} of the line's {e.stores:,} stores can have had any effect.",
        f"Stores to {e.memory} go unread",
        fix,
    )


@words.register
def _barrier_too_strong(e: BarrierTooStrong, d: Dialect) -> Words:
    fixes = {
        GENERIC: "Pass it `CLK_LOCAL_MEM_FENCE` alone.",
        GLSL: "Keep `barrier()`, and take out the memory barrier for buffers beside it.",
        CUDA: "Keep `__syncthreads()`, which has no weaker form, and take out any "
        "`__threadfence()` beside it.",
    }
    return Words(
        f"The barrier on {line(e.lines[0])} waits for global memory, which is slow to settle. In "
        f"{counted(e.passes, 'pass', 'passes')} with this input, it never had to order two "
        f"{d.work_item}s' accesses to a global address.",
        f"Barrier on {line(e.lines[0])} need not fence global memory",
        d.choose(fixes),
    )


@words.register
def _low_parallelism(e: LowParallelism, d: Dialect) -> Words:
    lone, idle = f"Only one {d.work_item} runs", f"Most {d.compute_unit}s are idle"
    index_type = d.choose({GENERIC: "size_t", GLSL: "uint"})
    commands = d.choose({GENERIC: "a fill or copy command", CUDA: "cudaMemset or cudaMemcpy"})
    return Words(
        f"{e.kernel} runs {e.instructions:,} instructions, one after another, in "
        f"{counted(e.item_count, d.work_item)} on {e.group_count:,} of the "
        f"{counted(e.compute_units, d.compute_unit)} of {e.device}. Most are in the loop on "
        f"{line(e.lines[0])}.",
        lone if e.item_count == 1 else idle,
        f"Launch many {d.work_group}s, and share the work with a grid-stride loop: `for "
        f"({index_type} i = {terms.global_id(d)}; i < n; i += {terms.global_size(d)})`. To move "
        f"memory, use elements of 4 or 8 bytes, or {commands}.",
    )


@words.register
def _low_occupancy(e: LowOccupancy, d: Dialect) -> Words:
    causes, fixes = zip(*_occupancy_limits(e, d), strict=True)
    larger = " This launch fits all at once, but a larger one would wait for slots."
    unused = f"{capitalised(d.work_group)}s leave lanes unused"
    return Words(
        f"{capitalised(a(d.compute_unit))} of {e.device} holds "
        f"{counted(e.groups_per_unit, d.work_group)} of {e.kernel}, {e.occupancy:.0%} of the "
        f"{d.subgroup}s that it could switch between while loads are under way. "
        f"{' '.join(causes)}{'' if e.costs_time else larger}",
        unused if e.leaves_lanes_unused else f"Occupancy is {e.occupancy:.0%}",
        " ".join(fixes),
    )


def _occupancy_limits(e: LowOccupancy, d: Dialect) -> Iterator[tuple[str, str]]:
    """Each cause, with its fix."""
    more_fit = f"{e.groups_per_unit + 1} {d.work_group}s fit"
    if memory := e.local_memory:
        variables = d.choose({GENERIC: "local", GLSL: "`shared`", CUDA: "`__shared__`"})
        yield (
            f"Each takes {memory.used_bytes:,} bytes of the {d.compute_unit}'s "
            f"{size(memory.compute_unit_bytes)} of {d.local_memory}.",
            f"Use {memory.used_bytes - memory.allowed_bytes:,} fewer bytes of {d.local_memory}: "
            f"at {memory.allowed_bytes:,} bytes, {more_fit}. The {variables} variables of all "
            "that the kernel calls count too.",
        )
    if registers := e.registers:
        about = "an estimated " if registers.estimated else ""
        yield (
            f"Each {d.work_item} takes {about}{registers.used} registers.",
            f"Keep fewer values live, or unroll less: at {registers.allowed} registers, "
            f"{more_fit}.",
        )
    if groups := e.small_groups:
        unused = (
            f", which leaves {groups.unused_share:.0%} of the lanes of their {d.subgroup}s unused"
        )
        yield (
            f"Its {d.work_group}s have only {counted(groups.size, d.work_item)}"
            f"{unused if groups.unused_share else ''}.",
            f"Use {d.work_group}s of {groups.enough} {d.work_item}s or more, in multiples of "
            f"{groups.subgroup_width}.",
        )


@words.register
def _assumed_group_size(caveat: AssumedGroupSize, d: Dialect) -> Words:
    sides = " × ".join(map(str, caveat.local_size))
    return Words(f"This assumes {d.work_group}s of {sides}: the driver chose the real size.")


@words.register
def _estimated_registers(caveat: EstimatedRegisters, d: Dialect) -> Words:
    return Words("", fix="Give your compiler's count to be sure.")


@words.register
def _guessed_launch(caveat: GuessedLaunch, d: Dialect) -> Words:
    return Words("The launch's sizes and values are a guess: check them first.")


@words.register
def _one_input(caveat: OneInput, d: Dialect) -> Words:
    return Words("Another input may need it.")


@words.register
def _counted_at_least(caveat: CountedAtLeast, d: Dialect) -> Words:
    return Words("There may be more than were counted.")


@words.register
def _kernel_saving(caveat: KernelSaving, d: Dialect) -> Words:
    if caveat.share:
        share = min(caveat.share, 0.99)
        return Words(
            f"Modelled on {caveat.device}, mending it saves {share:.0%} of the kernel's time."
        )
    return Words(
        f"Modelled on {caveat.device}, mending it saves nothing: the kernel is bound by "
        f"{limit_words(caveat.bound_by, d).title}."
    )


@words.register
def _several_dispatches(caveat: SeveralDispatches, d: Dialect) -> Words:
    dispatches = d.choose({GENERIC: "dispatches", CUDA: "launches"})
    return Words(f"The same happens in {caveat.dispatches:,} {dispatches}.")
