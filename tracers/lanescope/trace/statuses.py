"""What the APIs' calls returned, in words."""

import numpy as np
from numpy.typing import NDArray

from lanescope.evidence.differences.structure import FailedCall
from lanescope.trace.api_trace import CallKind
from lanescope.trace.model import Trace
from lanescope.wording.differences.structure import format_failed_call
from lanescope.wording.units import counted

_FROM_1 = """
    DEVICE_NOT_FOUND DEVICE_NOT_AVAILABLE COMPILER_NOT_AVAILABLE MEM_OBJECT_ALLOCATION_FAILURE
    OUT_OF_RESOURCES OUT_OF_HOST_MEMORY PROFILING_INFO_NOT_AVAILABLE MEM_COPY_OVERLAP
    IMAGE_FORMAT_MISMATCH IMAGE_FORMAT_NOT_SUPPORTED BUILD_PROGRAM_FAILURE MAP_FAILURE
    MISALIGNED_SUB_BUFFER_OFFSET EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST COMPILE_PROGRAM_FAILURE
    LINKER_NOT_AVAILABLE LINK_PROGRAM_FAILURE DEVICE_PARTITION_FAILED
    KERNEL_ARG_INFO_NOT_AVAILABLE
"""
_FROM_30 = """
    INVALID_VALUE INVALID_DEVICE_TYPE INVALID_PLATFORM INVALID_DEVICE INVALID_CONTEXT
    INVALID_QUEUE_PROPERTIES INVALID_COMMAND_QUEUE INVALID_HOST_PTR INVALID_MEM_OBJECT
    INVALID_IMAGE_FORMAT_DESCRIPTOR INVALID_IMAGE_SIZE INVALID_SAMPLER INVALID_BINARY
    INVALID_BUILD_OPTIONS INVALID_PROGRAM INVALID_PROGRAM_EXECUTABLE INVALID_KERNEL_NAME
    INVALID_KERNEL_DEFINITION INVALID_KERNEL INVALID_ARG_INDEX INVALID_ARG_VALUE INVALID_ARG_SIZE
    INVALID_KERNEL_ARGS INVALID_WORK_DIMENSION INVALID_WORK_GROUP_SIZE INVALID_WORK_ITEM_SIZE
    INVALID_GLOBAL_OFFSET INVALID_EVENT_WAIT_LIST INVALID_EVENT INVALID_OPERATION
    INVALID_GL_OBJECT INVALID_BUFFER_SIZE INVALID_MIP_LEVEL INVALID_GLOBAL_WORK_SIZE
    INVALID_PROPERTY INVALID_IMAGE_DESCRIPTOR INVALID_COMPILER_OPTIONS INVALID_LINKER_OPTIONS
    INVALID_DEVICE_PARTITION_COUNT INVALID_PIPE_SIZE INVALID_DEVICE_QUEUE INVALID_SPEC_ID
    MAX_SIZE_RESTRICTION_EXCEEDED
"""
_OPENCL_ERRORS = dict(enumerate(_FROM_1.split(), 1)) | dict(enumerate(_FROM_30.split(), 30))

_FROM_0X70000001 = """
    DEVICE_LOST OUT_OF_HOST_MEMORY OUT_OF_DEVICE_MEMORY MODULE_BUILD_FAILURE MODULE_LINK_FAILURE
    DEVICE_REQUIRES_RESET DEVICE_IN_LOW_POWER_STATE
"""
# A name that does not start with ZE_RESULT_ERROR is given whole.
_FROM_0X78000001 = """
    UNINITIALIZED UNSUPPORTED_VERSION UNSUPPORTED_FEATURE INVALID_ARGUMENT INVALID_NULL_HANDLE
    HANDLE_OBJECT_IN_USE INVALID_NULL_POINTER INVALID_SIZE UNSUPPORTED_SIZE UNSUPPORTED_ALIGNMENT
    INVALID_SYNCHRONIZATION_OBJECT INVALID_ENUMERATION UNSUPPORTED_ENUMERATION
    UNSUPPORTED_IMAGE_FORMAT INVALID_NATIVE_BINARY INVALID_GLOBAL_NAME INVALID_KERNEL_NAME
    INVALID_FUNCTION_NAME INVALID_GROUP_SIZE_DIMENSION INVALID_GLOBAL_WIDTH_DIMENSION
    INVALID_KERNEL_ARGUMENT_INDEX INVALID_KERNEL_ARGUMENT_SIZE INVALID_KERNEL_ATTRIBUTE_VALUE
    INVALID_MODULE_UNLINKED INVALID_COMMAND_LIST_TYPE OVERLAPPING_REGIONS
    ZE_RESULT_WARNING_ACTION_REQUIRED INVALID_KERNEL_HANDLE ZE_RESULT_EXT_RTAS_BUILD_RETRY
    ZE_RESULT_EXT_RTAS_BUILD_DEFERRED ZE_RESULT_EXT_ERROR_OPERANDS_INCOMPATIBLE
    SURVIVABILITY_MODE_DETECTED ADDRESS_NOT_FOUND ZE_RESULT_QUERY_TRUE ZE_RESULT_QUERY_FALSE
    INVALID_GRAPH GRAPH_CAPTURE_UNSUPPORTED GRAPH_CAPTURE_INVALIDATED GRAPH_CAPTURE_MERGE_ATTEMPT
    COMMAND_LIST_NOT_CAPTURING GRAPH_UNJOINED_FORKS GRAPH_INTERNAL_EVENT
"""
_LEVEL_ZERO_ERRORS = {
    **dict(enumerate(_FROM_0X70000001.split(), 0x70000001)),
    0x70010000: "INSUFFICIENT_PERMISSIONS",
    0x70010001: "NOT_AVAILABLE",
    0x70020000: "DEPENDENCY_UNAVAILABLE",
    **dict(enumerate(_FROM_0X78000001.split(), 0x78000001)),
    0x7FFFFFFE: "UNKNOWN",
}
_PREPARING = ("clCreateKernel", "clSetKernelArg", "zeKernelCreate", "zeCommandListAppend")


def failed_work(trace: Trace) -> NDArray[np.intp]:
    """The rows of the builds and submissions that were refused, and of calls that prepare them."""
    calls = trace.calls
    rows = np.flatnonzero(calls.status)
    prepares = np.array([*(name.startswith(_PREPARING) for name in trace.names), False])
    is_work = np.isin(calls.kind[rows], (CallKind.BUILD, CallKind.ENQUEUE))
    refused: NDArray[np.intp] = rows[is_work | prepares[calls.name[rows]]]
    return refused


def format_refusals(trace: Trace) -> str:
    """The first of `failed_work`, and how many more there are; empty if there is none."""
    if not len(failed := failed_work(trace)):
        return ""
    more = f", and {counted(len(failed) - 1, 'more call')} failed" if len(failed) > 1 else ""
    return format_failure(trace, failed[0]) + more


def format_failure(trace: Trace, call: int) -> str:
    """Such as 'clBuildProgram failed with error -11 (CL_BUILD_PROGRAM_FAILURE)'."""
    return format_failed_call(failed_call(trace, call))


def failed_call(trace: Trace, call: int) -> FailedCall:
    function, status = trace.name(trace.calls.name[call]), int(trace.calls.status[call])
    return FailedCall(function, status, _error_name(function, status))


def error_name(trace: Trace, call: int) -> str:
    """Such as 'INVALID_VALUE', without the API's prefix; empty if it is not known."""
    return _error_name(trace.name(trace.calls.name[call]), int(trace.calls.status[call]))


def _error_name(function: str, status: int) -> str:
    if function.startswith("ze"):
        return _LEVEL_ZERO_ERRORS.get(status, "")
    return _OPENCL_ERRORS.get(-status, "") if function.startswith("cl") else ""
