"""The errors that the simulator meets: a sentence for each cause, and a fix for each kind."""

from lanescope.evidence import kernel_faults as faults
from lanescope.wording import kernel_terms as terms
from lanescope.wording.dialects import CUDA, GENERIC, GLSL, Dialect
from lanescope.wording.kernel_terms import a, line
from lanescope.wording.phrases import capitalised, times
from lanescope.wording.renderer import Words, words
from lanescope.wording.units import counted

_ITEMS_NAMED = 3


def _bytes(target: faults.Bytes) -> str:
    amount = counted(target.size_bytes, "byte")
    return target.name or f"{amount} at byte {target.offset_bytes:,} of {target.memory}"


@words.register
def _outside_memory(e: faults.OutsideMemory, d: Dialect) -> Words:
    return Words(
        f"The kernel {e.mode}s {_bytes(e.target)}, but {e.target.memory} has "
        f"{counted(e.elements, 'element')} ({counted(e.memory_bytes, 'byte')})."
    )


@words.register
def _outside_array(e: faults.OutsideArray, d: Dialect) -> Words:
    return Words(
        f"The index {e.index} is outside {e.array}, whose indexes are 0 to {e.length - 1}."
    )


@words.register
def _stray_pointer(e: faults.StrayPointer, d: Dialect) -> Words:
    pointer = "a null pointer" if e.is_null else "a pointer into no allocation"
    return Words(f"The kernel {e.mode}s {counted(e.size_bytes, 'byte')} through {pointer}.")


@words.register
def _misaligned_address(e: faults.MisalignedAddress, d: Dialect) -> Words:
    return Words(
        f"An access that needs {e.alignment}-byte alignment is at byte {e.offset_bytes:,} of "
        f"{e.memory}."
    )


@words.register
def _forbidden_access(e: faults.ForbiddenAccess, d: Dialect) -> Words:
    only = "read-only" if e.is_read_only else "write-only"
    return Words(f"The kernel {e.mode}s {_bytes(e.target)}, but {e.target.memory} is {only}.")


def _use(use: faults.UnwrittenUse | None) -> str:
    if use is None:
        return "."
    if use.memory:
        return f", and the result ends up in {use.memory}."
    what = {"branch": "decides a branch", "address": "goes into an address", "output": "is printed"}
    return f", and the result {what[use.kind]}{f' on line {use.line}' if use.line else ''}."


@words.register
def _use_not_seen(e: faults.UseNotSeen, d: Dialect) -> Words:
    return Words("The value was not followed to a branch, an address or an output.")


@words.register
def _unwritten_memory(e: faults.UnwrittenMemory, d: Dialect) -> Words:
    said = f"The kernel uses {_bytes(e.target)} before anything has been written there"
    return Words(said + _use(e.use))


@words.register
def _unassigned_variable(e: faults.UnassignedVariable, d: Dialect) -> Words:
    part = "a component of " if e.has_components else ""
    said = f"The kernel uses {part}{e.variable} before it has been given a value"
    return Words(said + _use(e.use))


@words.register
def _undefined_value(e: faults.UndefinedValue, d: Dialect) -> Words:
    if e.operation == "division":
        return Words(
            f"The kernel divides an integer by zero, or the least one by -1{_use(e.use)}",
            "Integer division with no defined result",
            "Test the operands first, as in `b != 0 ? a / b : 0`.",
        )
    if e.operation == "shuffle":
        return Words(
            f"A shuffle reads from a lane that takes no part in it{_use(e.use)}",
            "Shuffle from a lane that takes no part",
            f"Let the whole {d.subgroup} shuffle, with a harmless value in the lanes that have no "
            "data, or ignore the result where its lane is not in the mask.",
        )
    name = e.target
    clamp = "Clamp the float to the type's range first"
    return Words(
        f"The kernel converts a float that no {name} can hold{_use(e.use)}",
        f"Conversion to {name} out of range",
        d.choose(
            {
                GENERIC: f"Use `convert_{name}_sat`, which gives the nearest, and 0 for NaN.",
                GLSL: f"{clamp}, with `clamp`.",
                CUDA: f"{clamp}, with `fminf` and `fmaxf`.",
            }
        ),
    )


@words.register
def _outside_image(e: faults.OutsideImage, d: Dialect) -> Words:
    level = f" of level {e.level}" if e.level or e.levels > 1 else ""
    size = f"is {' × '.join(f'{each:,}' for each in e.extent)} texels"
    size += f", with {counted(e.levels, 'mip level')}" if level else ""
    fix = (
        f"Keep the coordinates inside the image. A launch often has more {d.work_item}s than there "
        f"are texels: guard the {e.mode} with the size from "
        f"`{d.choose({GENERIC: 'get_image_dim', GLSL: 'imageSize'})}`."
    )
    if e.mode == "read":
        clamping = d.choose({GENERIC: "`CLK_ADDRESS_CLAMP_TO_EDGE`", GLSL: "clamping"})
        fix += f" To read past an edge, use a sampler with {clamping}."
    return Words(
        f"The kernel {e.mode}s {e.image}({', '.join(map(str, e.coordinates))}){level}"
        f"{' through a sampler with no addressing mode' if e.has_sampler else ''}, "
        f"but {e.image} {size}{_use(e.use)}",
        "Read outside an image",
        fix,
    )


@words.register
def _unbound_image(e: faults.UnboundImage, d: Dialect) -> Words:
    return Words(
        "The kernel uses an element of an array of images or samplers to which none is bound.",
        fix="Check the index against the array's length, and bind every element that is used.",
    )


@words.register
def _image_misuse(e: faults.ImageMisuse, d: Dialect) -> Words:
    typed = d.choose(
        {
            GENERIC: "function for its type: `read_imagef` and `write_imagef` for normalised and "
            "float channels, `i` for signed integers, and `ui` for unsigned ones",
            GLSL: "type for its channels: `image2D` and `sampler2D` for normalised and float ones, "
            "with `i` before them for signed integers, and `u` for unsigned ones",
        }
    )
    sampler = f"a sampler that is {e.given}"
    said, title, fix = {
        "wrong-kind": (
            f"takes {e.image} for a {e.given} image, but it is {e.format}",
            "Image of the wrong kind",
            "Create the image as the kind that the kernel declares, or change the declaration.",
        ),
        "wrong-numbers": (
            f"uses {e.image}, whose format is {e.format}, as {e.given}",
            "Image used as the wrong type",
            f"Use the {typed}. Or create the image with another format.",
        ),
        "wrong-format": (
            f"declares {e.image} as {e.given}, but its format is {e.format}",
            "Image declared with the wrong format",
            "Make the layout qualifier and the image's format the same.",
        ),
        "integer-coordinates": (
            f"reads {e.image} at integer coordinates through {sampler}",
            "Sampler that does not take integer coordinates",
            "Integer coordinates need a sampler that is unnormalised and nearest, and does not "
            "repeat. Use such a one, or give floats: a texel's centre is at x + 0.5.",
        ),
        "filtered-integers": (
            f"reads {e.image}, whose format is {e.format}, through {sampler}",
            "Linear filter on an image of integers",
            "Use the nearest filter, or an image of a normalised or float type.",
        ),
        "unnormalised-repeat": (
            f"reads {e.image} through {sampler}",
            "Repeating sampler without normalised coordinates",
            "Only normalised coordinates repeat: divide them by the size, or clamp instead.",
        ),
    }[e.cause]
    return Words(f"The kernel {said}{_use(e.use)}", title, fix)


@words.register
def _undefined_result(e: faults.UndefinedResult, d: Dialect) -> Words:
    cause = words(e.cause, d)
    message = f"{_message(e, d)} The language leaves that result open, and devices differ."
    return Words(message, cause.title or "Undefined result", cause.fix)


@words.register
def _part_of_group(e: faults.PartOfGroup, d: Dialect) -> Words:
    what = "barrier" if e.is_barrier else f"{d.work_group} function"
    others = "the others finish without it"
    if e.others_wait_on:
        others = f"others wait at another, on {line(e.others_wait_on)}"
    return Words(
        f"Only {e.arrived:,} of a {d.work_group}'s {e.expected:,} {d.work_item}s reach this "
        f"{what}: {others}."
    )


@words.register
def _part_of_subgroup(e: faults.PartOfSubgroup, d: Dialect) -> Words:
    return Words(
        f"Only {e.arrived} of a {d.subgroup}'s {e.expected} {d.work_item}s reach this "
        f"{d.subgroup} barrier together."
    )


@words.register
def _bad_mask(e: faults.BadMask, d: Dialect) -> Words:
    if e.lacks_caller:
        return Words(
            f"A lane calls `{e.function}` with a mask that leaves it out.",
            "Mask leaves out the caller",
            "Call it only in the lanes that the mask names, or put the caller's bit in the mask.",
        )
    instead = "go on without exiting"
    if e.instead:
        instead = f"wait at `{e.instead.function}` on {line(e.instead.line)} instead"
    return Words(
        f"The mask of `{e.function}` names lanes that do not reach this call with the others, and "
        f"{instead}.",
        "Mask names lanes that do not arrive",
        "Move the call out of the branch or loop, so that every lane in the mask makes it. Or make "
        "the mask before the branch, with `__ballot_sync(0xffffffff, condition)`.",
    )


@words.register
def _warp_mask(e: faults.WarpMask, d: Dialect) -> Words:
    cause = words(e.cause, d)
    message = f"{_message(e, d)} CUDA leaves the result open, and the {d.subgroup} may hang."
    return Words(message, cause.title or "Wrong mask", cause.fix)


@words.register
def _may_meet_elsewhere(e: faults.MayMeetElsewhere, d: Dialect) -> Words:
    return Words(
        "Lanes of one warp make like calls apart from each other. On Volta and later those would "
        "meet; in the simulator they do not."
    )


@words.register
def _assertion_failed(e: faults.AssertionFailed, d: Dialect) -> Words:
    if e.is_trap:
        return Words(
            "A function comes to its end without returning a value, or calls `__builtin_trap`.",
            "Missing return, or a trap",
            "Return a value on every path through the function.",
        )
    return Words("The assertion does not hold.")


@words.register
def _assertion(e: faults.Assertion, d: Dialect) -> Words:
    if (cause := words(e.cause, d)).title:
        return Words(_message(e, d), cause.title, cause.fix)
    return Words(
        f"{_message(e, d)} A GPU would stop the kernel there; the simulator goes on.",
        "Assertion failed",
        "Step back from it to see where its values came from.",
    )


@words.register
def _arguments_differ(e: faults.ArgumentsDiffer, d: Dialect) -> Words:
    call = terms.wait_for_copy(d) if e.is_wait else "async copy"
    return Words(
        f"{capitalised(d.work_item)}s of one {d.work_group} give this {call} different arguments."
    )


@words.register
def _endless_wait(e: faults.EndlessWait, d: Dialect) -> Words:
    said = [f"This loop waits for a change that no {d.work_item} that can run will ever make."]
    if e.holds_subgroup:
        said.append(f"Others of the same {d.subgroup} cannot go on until it ends.")
    if e.unstarted_groups:
        groups = counted(e.unstarted_groups, d.work_group)
        said.append(f"{groups} cannot start until a slot is free.")
    return Words(" ".join(said))


@words.register
def _unknown_event(e: faults.UnknownEvent, d: Dialect) -> Words:
    return Words("The kernel waits for an event that no async copy in flight has given it.")


@words.register
def _copy_not_waited_for(e: faults.CopyNotWaitedFor, d: Dialect) -> Words:
    return Words(f"The {d.work_group} finishes without waiting for this async copy.")


def _message(e: faults.FaultEvidence, d: Dialect) -> str:
    """The cause, and then where, how often and to whom it happens."""
    said = f"{words(e.cause, d).message} It happens {times(e.count)} on {line(e.lines[0])}"
    if not e.work_items:
        return f"{said}."
    to = "first to" if e.count > len(e.work_items) else "to"
    who = d.work_item if len(e.work_items) == 1 else f"{d.work_item}s"
    ids = ", ".join(map(str, e.work_items[:_ITEMS_NAMED]))
    return f"{said}, {to} {who} {ids}{' and others' if e.work_items[_ITEMS_NAMED:] else ''}."


@words.register
def _out_of_bounds(e: faults.OutOfBounds, d: Dialect) -> Words:
    if isinstance(e.cause, faults.OutsideImage | faults.UnboundImage):
        fix = words(e.cause, d).fix
    elif e.allocation is None:
        fix = "Check the index against the array's length, and that the pointer is not null."
    elif packed := e.packed:
        vector = d.choose({GENERIC: f"`{packed.type_name}3`", GLSL: "vector of three"})
        load = d.choose({GENERIC: ", or with `vload3` and `vstore3`", GLSL: ""})
        fix = (
            f"A {vector} takes {packed.vector_bytes} bytes, as one of four does, but {e.memory} "
            f"has three numbers for each {d.work_item}. Declare it as `{packed.type_name}` "
            f"numbers, and use them one by one{load}; or pad the data."
        )
    elif (e.offset_bytes or 0) < 0:
        fix = (
            f"The index is below 0, as `i - 1` is for the first {d.work_item}. Guard the lower "
            "edge too, with `if (i > 0)`, or clamp the index."
        )
    elif e.space in ("local", "private"):
        fix = "Check the index against the array's length, or make the array longer."
        if d == CUDA and e.space == "local":
            fix += " An `extern __shared__` array has the bytes that the launch gives as `shared`."
    else:
        fix = (
            f"Check the index against the size. A launch often has more {d.work_item}s than there "
            "are elements: pass the count as an argument, and guard the access with `if (i < n)`."
        )
    return Words(_message(e, d), "Access out of bounds", fix)


@words.register
def _misaligned(e: faults.Misaligned, d: Dialect) -> Words:
    by_element = "move the elements one by one"
    vload = "use vloadn and vstoren, which need only an element's alignment"
    return Words(
        _message(e, d),
        "Misaligned access",
        "An address must be a multiple of its type's alignment. Do not cast the pointer to a wider "
        f"type: {d.choose({GENERIC: vload, GLSL: by_element, CUDA: by_element})}, or pad the data.",
    )


@words.register
def _access_violation(e: faults.AccessViolation, d: Dialect) -> Words:
    return Words(
        _message(e, d),
        "Access that the memory does not allow",
        f"Make the {'image' if e.space == 'image' else 'buffer'} readable and writable where it is "
        "created, or take this access out. A real device may ignore it, or give garbage.",
    )


@words.register
def _uninitialised_read(e: faults.UninitialisedRead, d: Dialect) -> Words:
    if e.space == "local":
        fix = (
            f"{capitalised(d.local_memory)} starts with garbage in every {d.work_group}. Write "
            "each element that is read, with a barrier between the write and another "
            f"{d.work_item}'s read."
        )
    elif e.space == "private" or e.allocation is None:
        fix = "Give the variable a value on every path that leads here."
    else:
        whole, parts = ("image", "texels") if e.space == "image" else ("buffer", "bytes")
        fix = (
            f"A new {whole} holds garbage, which is often zero by luck. Write or fill these "
            f"{parts} before this kernel runs, or do not read them."
        )
    return Words(_message(e, d), "Read of an uninitialised value", fix)


@words.register
def _barrier_divergence(e: faults.BarrierDivergence, d: Dialect) -> Words:
    barriers = d.choose(
        {GENERIC: f"barriers and {d.work_group} functions", CUDA: "`__syncthreads()` calls"}
    )
    return Words(
        _message(e, d),
        f"{capitalised(d.work_item)}s disagree at a barrier",
        f"Every {d.work_item} of a {d.work_group} must reach the same {barriers}, equally often. "
        f"Move this one out of the branch, loop or early return that depends on the {d.work_item}, "
        "and guard only the work around it.",
    )


@words.register
def _deadlock(e: faults.Deadlock, d: Dialect) -> Words:
    return Words(
        _message(e, d),
        "Deadlock or endless loop",
        "If it should end by itself, make each trip change what its condition tests. "
        f"{capitalised(a(d.work_item))} may not wait for another that cannot run: one in its own "
        f"{d.subgroup}, or in a {d.work_group} that has no slot yet. Release a lock inside the "
        f"branch that takes it, and wait for other {d.work_group}s by ending the kernel and "
        "launching another.",
    )


@words.register
def _event_misuse(e: faults.EventMisuse, d: Dialect) -> Words:
    wait = terms.wait_for_copy(d)
    how = d.choose(
        {
            GENERIC: f"Pass each event that an async copy returns to {wait}, once",
            CUDA: f"Follow each async copy with {wait}",
        }
    )
    return Words(
        _message(e, d),
        "Async copy's event misused",
        f"{how}, in every {d.work_item}, before the data is used and before the kernel ends.",
    )
