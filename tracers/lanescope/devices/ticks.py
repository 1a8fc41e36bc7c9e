"""For how long requests hold their unit, on a device that counts its ticks."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lanescope.devices.model import DeviceModel, device_of
from lanescope.devices.traffic import requests_of
from lanescope.trace.arrays import Ints, changes, distinct, divided, totals
from lanescope.trace.lanes import Dispatch, Space
from lanescope.trace.record import ASYNC, ATOMICS, stretches
from lanescope.trace.table import spans


class Form(NamedTuple):
    """What some accesses have in common."""

    space: Space
    kind: int  # an `AccessKind`
    size_bytes: int


def held_ticks(device: DeviceModel, form: Form, request: Ints, offset: NDArray[Any]) -> Ints:
    """For each request, beyond its instruction's own tick. `request` numbers them from 0 up.

    Each further sector costs ticks, as does each bank conflict, and each time that an atomic
    comes back to an address.
    """
    count, is_local = int(request[-1]) + 1, form.space is Space.LOCAL
    if form.kind in ASYNC:
        return np.zeros(count, np.int64)
    offset, unit = offset.astype(np.int64), device.bank_bytes if is_local else device.sector_bytes
    first = divided(offset, unit)
    covered = divided(offset + form.size_bytes - 1, unit) - first + 1
    touched = distinct(request.repeat(covered) << 32 | spans(first, covered))
    units = totals(touched >> 32, None, count)
    ticks: Ints = (units - 1) * device.sector_ticks
    if is_local:
        banked = _most_alike(touched >> 32 << 32 | (touched & 0xFFFFFFFF) % device.banks, count)
        ticks = (banked + -units // device.banks) * device.conflict_ticks
    if form.kind in ATOMICS:
        turns = _most_alike(request << 32 | offset, count)
        ticks += np.rint((turns - 1) * device.atomic_ticks).astype(np.int64)
    return ticks


def _most_alike(keys: Ints, count: int) -> Ints:
    """For each request, which is the keys' upper half: how often its commonest key comes."""
    keys = np.sort(keys)
    firsts, most = np.flatnonzero(changes(keys)), np.zeros(count, np.int64)
    np.maximum.at(most, keys[firsts] >> 32, np.diff(firsts, append=len(keys)))
    return most


class Held(NamedTuple):
    """The requests that hold their unit."""

    step: Ints
    group: Ints
    ticks: Ints


def held_in(record: Dispatch) -> Held:
    device, batches, found = device_of(record), record.batches, [np.empty((3, 0), np.int64)]
    if not device.counts_ticks or len(batches) == 0:
        return Held(*found[0])
    every = requests_of(record)
    forms = (batches.size_bytes.astype(np.int64) << 16 | batches.allocation) << 8 | batches.kind
    for each in distinct(forms).tolist():
        requests = every.take(forms[every.batch] == each)
        form = Form(record.allocations[each >> 8 & 0xFFFF].space, each & 0xFF, each >> 24)
        offsets = stretches(requests.first, requests.count, record.accesses.offset)[0]
        numbers = np.arange(len(requests.count)).repeat(requests.count)
        ticks = held_ticks(device, form, numbers, offsets)
        group = record.accesses.lane[requests.first] // record.geometry.lanes_per_group
        found.append(np.stack([batches.step[requests.batch], group, ticks])[:, ticks > 0])
    return Held(*np.concatenate(found, axis=1))
