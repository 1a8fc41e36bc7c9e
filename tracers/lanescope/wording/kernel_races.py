"""A data race inside a kernel: the two accesses, why nothing orders them, and the fix."""

from lanescope.evidence.kernel_races import (
    Atomics,
    AtomicsMayOrder,
    DataRace,
    MayBeFirstGuess,
    RacePattern,
    RacingAccess,
    TooNarrow,
    WeakBarrier,
    WhyUnordered,
)
from lanescope.wording import kernel_terms as terms
from lanescope.wording.dialects import CUDA, GENERIC, GLSL, Dialect
from lanescope.wording.kernel_terms import line
from lanescope.wording.phrases import capitalised
from lanescope.wording.renderer import Words, words
from lanescope.wording.units import counted


@words.register
def _data_race(e: DataRace, d: Dialect) -> Words:
    title, memory = f"Data race on {e.memory}", terms.memory(e.space, d)
    pair = f"{capitalised(_does(e.first, e.element_name, d))}, and {_does(e.second, 'it', d)}."
    if e.too_narrow:
        return _too_narrow(e, e.too_narrow, pair, d)
    if e.seeds_exchange:
        load = d.choose(
            {GENERIC: "`atomic_or(p, 0)`", GLSL: "`atomicOr(x, 0)`", CUDA: "`atomicOr(p, 0)`"}
        )
        return Words(
            f"{pair} The reader goes on to a compare-exchange there.",
            f"Plain read of {e.memory} before a compare-exchange",
            f"To keep to the language's rules, make the first read an atomic too, such as {load}.",
        )
    why, fix = _weak_barrier(e, e.barrier, d) if e.barrier else _no_barrier(e, d)
    if e.crosses_groups and e.why != WhyUnordered.DIFFERENT_GROUPS:
        why += f" Others race from different {d.work_group}s, which no barrier orders."
        fix = _fix_between_groups(e, d)

    if e.atomics != Atomics.NONE:  # `AtomicsMayOrder` says why
        return Words(
            pair,
            f"Only atomics order the use of {e.memory}" if e.atomics == Atomics.TESTED else title,
            f"If the atomics are meant to order this, check that the second {d.work_item} waits "
            f"for the first, and that both fence {memory} or use release and acquire: one before "
            f"it signals, the other after it has waited. If not: {fix[0].lower()}{fix[1:]}",
        )
    outcome = "The result depends on which comes first"
    if e.same_value:
        outcome = (
            "All store the same value before they read it, so with this input every order gives "
            "the same result. The language still leaves it undefined"
        )
        fix = _fix_same_value(e, d)
    accesses = counted(e.accesses, "access", "accesses")
    how_many = f"{accesses} to {memory} {'races' if e.accesses == 1 else 'race'} in this way"
    return Words(f"{pair} {why} {outcome}; {how_many}.", title, fix)


@words.register
def _atomics_may_order(caveat: AtomicsMayOrder, d: Dialect) -> Words:
    return Words(
        "No barrier orders the two, but atomics lie between them, so this may be a lock or a "
        "flag at work."
    )


@words.register
def _may_be_first_guess(caveat: MayBeFirstGuess, d: Dialect) -> Words:
    return Words(
        "If the read is only its first guess, it is harmless: a stale guess fails, and the loop "
        "tries again."
    )


def _too_narrow(e: DataRace, narrow: TooNarrow, pair: str, d: Dialect) -> Words:
    where = " and ".join(map(line, narrow.lines))
    apart = d.work_group if narrow.needs_device else d.subgroup
    if (e.first.work_group, e.first.subgroup) == (e.second.work_group, e.second.subgroup):
        apart = "lane"
    wider = {GENERIC: "memory_scope_work_group", GLSL: "gl_ScopeWorkgroup"}
    if narrow.needs_device:
        wider = {GENERIC: "memory_scope_device", GLSL: "gl_ScopeDevice"}
    fix = f"Use the scope `{d.choose(wider)}` on {where}."
    what = "atomic" if e.why == WhyUnordered.NARROW_ATOMIC else "release or acquire"
    return Words(
        f"{pair} They are in different {apart}s, and the memory scope of the {what} on {where} is "
        "too narrow to take in both.",
        f"Data race on {e.memory}: the scope is too narrow",
        d.choose({GENERIC: fix, CUDA: f"Take `_block` off the function's name on {where}."}),
    )


def _does(access: RacingAccess, what: str, d: Dialect) -> str:
    who = terms.work_item(access.work_item, d)
    if access.is_async_copy:
        who = f"an async copy of {d.work_group} {access.work_group}"
    how = " atomically" if access.is_atomic else ""
    return f"{who} {'writes' if access.writes else 'reads'} {what}{how} on {line(access.line)}"


def _weak_barrier(e: DataRace, weak: WeakBarrier, d: Dialect) -> tuple[str, str]:
    """Why the barrier between the two does not order them, and the fix."""
    it, barrier = f"barrier on {line(weak.line)}", terms.barrier(e.space, d)
    if e.why == WhyUnordered.SUBGROUP_BARRIER:
        return (
            f"The {it} is a {d.subgroup}'s, and orders nothing between {d.subgroup}s.",
            f"Make the {it} the whole {d.work_group}'s: {barrier}.",
        )
    if e.why == WhyUnordered.PARTIAL_BARRIER:
        return (
            f"The {it} orders only the lanes that make the call together and are in its mask.",
            "Put a `__syncwarp` between the two that both lanes reach, with both in its mask.",
        )
    if e.why == WhyUnordered.OTHER_FENCE:
        ordered = f"only {terms.memory(weak.spaces[0], d)}" if weak.spaces else "no memory"
        flag = d.choose({GENERIC: f"`{terms.fence_flag(e.space)}`", GLSL: barrier, CUDA: barrier})
        return (
            f"The {it} makes them wait, but it orders {ordered}.",
            f"Make the {it} order {terms.memory(e.space, d)} too, with {flag}.",
        )
    return (
        f"The memory scope of the {it} is too narrow to take in both.",
        f"Give the {it} the memory scope of the {d.work_group}.",
    )


def _no_barrier(e: DataRace, d: Dialect) -> tuple[str, str]:
    """Why nothing orders the two, and the fix."""
    if e.why == WhyUnordered.DIFFERENT_GROUPS:
        return (
            f"They are in different {d.work_group}s, and no barrier orders anything between those.",
            _fix_between_groups(e, d),
        )
    if e.why == WhyUnordered.COPY_IN_FLIGHT:
        return (
            "The copy has not been waited for, and may still be under way.",
            f"Call {terms.wait_for_copy(d)} before {line(e.second.line)}.",
        )
    if e.why == WhyUnordered.COPY_AFTER_ACCESS:
        return (
            f"An async copy does not wait for the {d.work_item}s' earlier accesses.",
            f"Put {terms.barrier(e.space, d)} before the copy on {line(e.second.line)}.",
        )
    why = f"No barrier for {terms.memory(e.space, d)} lies between them."
    if e.first.subgroup == e.second.subgroup:
        why += f" That they share a {d.subgroup} is no promise: its lanes need not run in lockstep."
    return why, _fix_within_group(e, d)


def _fix_within_group(e: DataRace, d: Dialect) -> str:
    barrier = terms.barrier(e.space, d)
    outside = f"outside any branch that only some {d.work_item}s take"
    shares_element = e.pattern in (RacePattern.ONE_STORE, RacePattern.SHARED_UPDATE)
    if d == CUDA and e.within_subgroups and not shares_element:
        return (
            "Only lanes of one warp race here, which `volatile` does not mend. Put `__syncwarp()` "
            "between each write and other lanes' reads of it, and again before the next write; "
            "where one line does both, read into a variable first. Or use shuffles."
        )
    match e.pattern:
        case RacePattern.ONE_STORE:
            return (
                f"Let one {d.work_item} write it, give each its own element, or update it with an "
                "atomic."
            )
        case RacePattern.LATER_PASS:
            return (
                f"Put {barrier} inside the loop, at the end of its body, so that each pass ends "
                f"before the next begins. It must lie {outside}."
            )
        case RacePattern.SHARED_UPDATE:
            return (
                f"Update it with an atomic, or give each {d.work_item} its own element and combine "
                "those afterwards. Several update this one, so a barrier would not keep all their "
                "updates."
            )
        case RacePattern.ONE_LINE:
            return (
                f"Read into a variable, put {barrier} before the write, and another before the "
                "next read; or write the results to other memory."
            )
    runs = "next runs" if e.pattern == RacePattern.COMES_ROUND else "runs"
    reuse = "" if e.first.writes else " Nobody may overwrite it until all have read it."
    return (
        f"Put {barrier} after {line(e.first.line)} and before {line(e.second.line)} {runs}, "
        f"{outside}.{reuse}"
    )


def _fix_between_groups(e: DataRace, d: Dialect) -> str:
    if e.space == "image":
        return (
            f"Give each {d.work_item} its own texels, write the results to a second image, or "
            "split the kernel here into two launches."
        )
    return (
        f"Give each {d.work_item} its own elements, write the results to a second buffer, update "
        "the element with atomics only, or split the kernel here into two launches."
    )


def _fix_same_value(e: DataRace, d: Dialect) -> str:
    if e.crosses_groups:
        return f"Keep the value in {terms.private_variable(d)}, and read that instead."
    barrier = terms.barrier(e.space, d)
    return f"Let one {d.work_item} store it, and put {barrier} before the others read it."
