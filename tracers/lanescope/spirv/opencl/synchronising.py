"""OpenCL C's barriers, fences, atomics and async copies, and its questions about pointers."""

from lanescope.spirv import grammar
from lanescope.spirv.llvm.ir import BOOL, INT, LONG, Type, Value
from lanescope.spirv.opencl.calls import SUBGROUP, WORK_GROUP, Call, Functions

_DEVICE = grammar.number_of("Scope", "Device")
# SPIR-V's number for each of OpenCL C's, from 0 on.
_SCOPES = (4, WORK_GROUP, _DEVICE, 0, SUBGROUP)
_ORDERS = (0, 0, 2, 4, 8, 16)
_RELAXED, _SEQUENTIAL = _ORDERS[0], _ORDERS[-1]
_FENCE_ORDERS = {"read_": _ORDERS[2], "write_": _ORDERS[3], "": _ORDERS[4]}
_UPDATES = {
    "add": "IAdd",
    "sub": "ISub",
    "inc": "IIncrement",
    "dec": "IDecrement",
    "and": "And",
    "or": "Or",
    "xor": "Xor",
    "xchg": "Exchange",
    "exchange": "Exchange",
}
_STORAGES = {"global": "CrossWorkgroup", "local": "Workgroup", "private": "Function"}


def _chosen(call: Call, index: int, table: tuple[int, ...], default: int) -> int:
    """SPIR-V's scope or order for an argument that may be left out, or be a variable."""
    if index >= len(call.arguments):
        return call.number(default)
    if not (given := call.arguments[index]).name:
        return call.number(table[given.bits] if given.bits < len(table) else default)
    parts = tuple(Value(INT, bits=each) for each in (*table, *[default] * 8)[:8])
    choices = call.code.id_of(Value(Type("vector", 8, (INT,)), parts=parts))
    return call.make("OpVectorExtractDynamic", INT, choices, call.ids[index])


def _semantics(call: Call, order: int) -> int:
    """Of a barrier or a fence, whose arguments `mending.mended` has made constants."""
    flags = call.arguments[0].bits
    return call.number((flags & 3) << 8 | (flags & 4) << 9 | (order if flags else 0))


def _barrier(call: Call, prefix: str) -> None:
    scope = SUBGROUP if prefix == "sub_group_" else WORK_GROUP
    memory = _chosen(call, 1, _SCOPES, scope)
    call.do("OpControlBarrier", call.number(scope), memory, _semantics(call, _SEQUENTIAL))


def _old_fence(call: Call, prefix: str) -> None:
    call.do("OpMemoryBarrier", call.number(WORK_GROUP), _semantics(call, _FENCE_ORDERS[prefix]))


def _fence(call: Call) -> None:
    order = _ORDERS[min(call.arguments[1].bits, len(_ORDERS) - 1)]
    call.do("OpMemoryBarrier", _chosen(call, 2, _SCOPES, _DEVICE), _semantics(call, order))


def _head(call: Call, values: int, default: int = _SEQUENTIAL) -> tuple[int, int, int]:
    """An atomic's pointer, scope and order. The last two follow its `values`, if it has them."""
    scope = _chosen(call, values + 2, _SCOPES, _DEVICE)
    return call.pointer(0, call.element), scope, _chosen(call, values + 1, _ORDERS, default)


def _update(call: Call, name: str, default: int = _SEQUENTIAL) -> None:
    values, op = call.ids[1:2], _UPDATES.get(name, call.family + name.title())
    if call.family == "F" and op != "Exchange":
        values = [call.make("OpFNegate", call.result, *values)] if name == "sub" else values
        op = "FAddEXT" if name in _UPDATES else f"{op}EXT"
    call.give(f"OpAtomic{op}", *_head(call, 1, default), *values)


def _old_compare_exchange(call: Call) -> None:
    _, expected, desired = call.ids
    head = _head(call, 2, _RELAXED)
    call.give("OpAtomicCompareExchange", *head, call.number(_RELAXED), desired, expected)


def _compare_exchange(call: Call) -> None:
    """Floats are compared by their bits."""
    of, desired = LONG if call.element.size == 8 else INT, call.ids[2]
    if call.family == "F":
        desired = call.make("OpBitcast", of, desired)
    target, place = call.pointer(0, of), call.pointer(1, of)
    scope = _chosen(call, 5, _SCOPES, _DEVICE)
    orders = [_chosen(call, index, _ORDERS, _SEQUENTIAL) for index in (3, 4)]
    expected = call.make("OpLoad", of, place)
    found = call.make("OpAtomicCompareExchange", of, target, scope, *orders, desired, expected)
    call.do("OpStore", place, found)
    call.code.define(call.instruction.result, "OpIEqual", BOOL, found, expected)


def _async_copy(call: Call, strided: str | None) -> None:
    ends = call.pointer(0, call.element), call.pointer(1, call.element)
    count, stride, event = call.ids[2], call.ids[3], call.ids[-1]
    stride = stride if strided else call.number(1, LONG)
    call.give("OpGroupAsyncCopy", call.number(WORK_GROUP), *ends, count, stride, event)


def _to_space(call: Call, space: str) -> None:
    storage = grammar.number_of("StorageClass", _STORAGES[space])
    call.give("OpGenericCastToPtrExplicit", *call.ids, storage)


def _get_fence(call: Call) -> None:
    semantics = call.make("OpGenericPtrMemSemantics", INT, *call.ids)
    call.give("OpShiftRightLogical", semantics, call.number(8))


FUNCTIONS: Functions = {
    "(|work_group_|sub_group_)barrier": _barrier,
    "(|read_|write_)mem_fence": _old_fence,
    "atomic_work_item_fence": _fence,
    "atom(?:ic)?_(add|sub|inc|dec|and|or|xor|min|max|xchg)": lambda call, name: _update(
        call, name, _RELAXED
    ),
    "atom(?:ic)?_cmpxchg": _old_compare_exchange,
    "atomic_(?:fetch_)?(add|sub|and|or|xor|min|max|exchange)(?:_explicit)?": _update,
    "atomic_compare_exchange_.*": _compare_exchange,
    "atomic_init": lambda call: call.do("OpStore", call.pointer(0, call.element), call.ids[1]),
    "atomic_load.*": lambda call: call.give("OpAtomicLoad", *_head(call, 0)),
    "atomic_store.*": lambda call: call.do("OpAtomicStore", *_head(call, 1), call.ids[1]),
    "atomic_flag_test.*": lambda call: call.give("OpAtomicFlagTestAndSet", *_head(call, 0)),
    "atomic_flag_clear.*": lambda call: call.do("OpAtomicFlagClear", *_head(call, 0)),
    "async_work_group_(strided_)?copy": _async_copy,
    "wait_group_events": lambda call: call.do(
        "OpGroupWaitEvents", call.number(WORK_GROUP), *call.ids
    ),
    "__to_(global|local|private)": _to_space,
    "get_fence": _get_fence,
}
