"""OpenCL C's functions that tell a work-item its place, and those of work-groups and subgroups."""

from lanescope.spirv.llvm.ir import Type
from lanescope.spirv.opencl.calls import SUBGROUP, WORK_GROUP, Call, Functions

_BUILT_INS = {
    "global_id": "GlobalInvocationId",
    "global_size": "GlobalSize",
    "global_offset": "GlobalOffset",
    "global_linear_id": "GlobalLinearId",
    "local_id": "LocalInvocationId",
    "local_size": "WorkgroupSize",
    "local_linear_id": "LocalInvocationIndex",
    "enqueued_local_size": "EnqueuedWorkgroupSize",
    "group_id": "WorkgroupId",
    "num_groups": "NumWorkgroups",
    "work_dim": "WorkDim",
    "sub_group_id": "SubgroupId",
    "sub_group_local_id": "SubgroupLocalInvocationId",
    "sub_group_size": "SubgroupSize",
    "max_sub_group_size": "SubgroupMaxSize",
    "num_sub_groups": "NumSubgroups",
    "enqueued_num_sub_groups": "NumEnqueuedSubgroups",
    **{f"sub_group_{x}_mask": f"Subgroup{x.title()}Mask" for x in ("eq", "ge", "gt", "le", "lt")},
}
_HOW = {"reduce": 0, "scan_inclusive": 1, "scan_exclusive": 2, "clustered_reduce": 3}
_BALLOT_COUNTS = {"bit_count": 0, "inclusive_scan": 1, "exclusive_scan": 2}
# The rest of OpGroupNonUniform's instructions: those that give a number, and a bool.
_NUMBERS = {
    "non_uniform_broadcast": "Broadcast",
    "broadcast_first": "BroadcastFirst",
    "shuffle": "Shuffle",
    "shuffle_xor": "ShuffleXor",
    "shuffle_up": "ShuffleUp",
    "shuffle_down": "ShuffleDown",
    "rotate": "RotateKHR",
    "clustered_rotate": "RotateKHR",
    "ballot_find_lsb": "BallotFindLSB",
    "ballot_find_msb": "BallotFindMSB",
}
_TRUTHS = {
    "elect": "Elect",
    "non_uniform_all_equal": "AllEqual",
    "inverse_ballot": "InverseBallot",
    "ballot_bit_extract": "BallotBitExtract",
}


def _place(call: Call, name: str) -> None:
    held = Type("vector", 3, (call.result,)) if call.arguments else call.result
    variable = call.code.writer.built_in(
        _BUILT_INS[name], held, f"__spirv_BuiltIn{_BUILT_INS[name]}"
    )
    if not call.arguments:
        call.give("OpLoad", variable)
    elif call.arguments[0].name:
        call.give("OpVectorExtractDynamic", call.make("OpLoad", held, variable), *call.ids)
    else:
        call.give("OpCompositeExtract", call.make("OpLoad", held, variable), call.arguments[0].bits)


def _scope(call: Call, level: str = "sub") -> int:
    return call.number(SUBGROUP if level == "sub" else WORK_GROUP)


def _combine(call: Call, level: str, some: str | None, how: str, name: str) -> None:
    head = _scope(call, level), _HOW[how]
    if name.startswith("logical_"):
        op = f"OpGroupNonUniform{name.title().replace('_', '')}"
        call.give_truth(op, *head, call.truth(0), *call.ids[1:])
        return
    family = "I" if call.family != "F" and name in ("add", "mul") else call.family
    op = ("Bitwise" if name in ("and", "or", "xor") else family) + name.title()
    is_uniform = not some and "clustered" not in how and name in ("add", "min", "max")
    call.give(f"OpGroup{'' if is_uniform else 'NonUniform'}{op}", *head, *call.ids)


def _vote(call: Call, level: str, some: str | None, name: str) -> None:
    op = f"OpGroup{'NonUniform' if some else ''}{name.title()}"
    call.give_truth(op, _scope(call, level), call.truth(0))


def _broadcast(call: Call, level: str) -> None:
    value, *place = call.ids
    if len(place) > 1:
        of = Type("vector", len(place), (call.arguments[1].type,))
        place = [call.make("OpCompositeConstruct", of, *place)]
    call.give("OpGroupBroadcast", _scope(call, level), value, *place)


def _ballot(call: Call) -> None:
    call.give("OpGroupNonUniformBallot", _scope(call), call.truth(0))


def _count_ballot(call: Call, name: str) -> None:
    call.give("OpGroupNonUniformBallotBitCount", _scope(call), _BALLOT_COUNTS[name], *call.ids)


def _number(call: Call, name: str) -> None:
    call.give(f"OpGroupNonUniform{_NUMBERS[name]}", _scope(call), *call.ids)


def _truth(call: Call, name: str) -> None:
    call.give_truth(f"OpGroupNonUniform{_TRUTHS[name]}", _scope(call), *call.ids)


def _intel_shuffle(call: Call, how: str) -> None:
    call.give(f"OpSubgroupShuffle{how[1:].title()}INTEL", *call.ids)


def _intel_block(call: Call, way: str) -> None:
    if call.arguments[0].type.kind == "opaque":
        emit = call.give if way == "read" else call.do
        emit(f"OpSubgroupImageBlock{way.title()}INTEL", *call.ids)
        return
    pointer = call.pointer(0, call.element)
    if way == "read":
        call.give("OpSubgroupBlockReadINTEL", pointer)
    else:
        call.do("OpSubgroupBlockWriteINTEL", pointer, call.ids[1])


_GROUP = "(?:intel_)?(work|sub)_group_"
FUNCTIONS: Functions = {
    f"get_({'|'.join(_BUILT_INS)})": _place,
    f"{_GROUP}(non_uniform_)?({'|'.join(_HOW)})_(.*)": _combine,
    f"{_GROUP}(non_uniform_)?(all|any)": _vote,
    f"{_GROUP}broadcast": _broadcast,
    "sub_group_ballot": _ballot,
    f"sub_group_ballot_({'|'.join(_BALLOT_COUNTS)})": _count_ballot,
    f"sub_group_({'|'.join(_NUMBERS)})": _number,
    f"sub_group_({'|'.join(_TRUTHS)})": _truth,
    "intel_sub_group_shuffle(|_xor|_up|_down)": _intel_shuffle,
    "intel_sub_group_block_(read|write).*": _intel_block,
}
