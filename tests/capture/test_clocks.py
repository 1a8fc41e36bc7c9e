"""Alignment against runs whose true times are known."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lanescope.capture.reader.clocks import align
from lanescope.capture.reader.log import LAYOUTS, StampFlag
from lanescope.capture.reader.metadata import Device

NO_RELEASES = np.zeros(0, np.int64)


def serial_run(count, period_ns, duration_ns, clock, *, queued=True, sample_every=0):
    """Calls of 2 µs. A kernel starts 5 µs after its call, or as the last one ends."""
    calls, stamps = np.zeros(count, LAYOUTS["calls"]), np.zeros(count, LAYOUTS["stamps"])
    began = 10**12 + np.arange(count) * period_ns
    start = began[0] + 5000 + np.arange(count) * max(period_ns, duration_ns)
    calls["start_ns"], calls["end_ns"] = began, began + 2000
    stamps["queued"] = stamps["submitted"] = clock(began + np.arange(count) * 377 % 2000)
    stamps["started"], stamps["ended"] = clock(start), clock(start + duration_ns)
    stamps["seen_ns"] = start + duration_ns + 20_000
    stamps["flags"] = 7 if queued else StampFlag.HAS_RUN
    at = began[::sample_every] if sample_every else began[:0]
    samples = np.zeros(len(at), LAYOUTS["clocks"])
    samples["before_ns"], samples["after_ns"], samples["ticks"] = at - 500, at + 500, clock(at)
    return (stamps, calls, samples, NO_RELEASES), start


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    offset=st.integers(0, 1_800_000_000_000_000_000),
    ppm=st.integers(-100, 100),
    count=st.integers(1, 300),
    period_ns=st.sampled_from([10**5, 10**7, 10**8]),
    duration_ns=st.sampled_from([10**3, 10**7]),
)
def test_the_stated_error_holds(offset, ppm, count, period_ns, duration_ns):
    run, start = serial_run(count, period_ns, duration_ns, lambda t: t + offset + t * ppm // 10**6)
    aligned = align(Device(), *run)
    assert not aligned.suspect.any()
    assert (aligned.start_ns[1:] >= aligned.end_ns[:-1]).all()
    assert np.abs(aligned.start_ns - start).max() <= aligned.error_ns + 1
    assert aligned.error_ns < 20_000 + 2e-4 * (start[-1] + duration_ns - start[0])


def test_durations_stay_the_devices_own_under_drift():
    run, _ = serial_run(100, 10**8, 10**7, lambda t: t + t // 10**4)
    aligned = align(Device(), *run)
    assert (aligned.end_ns - aligned.start_ns == run[0]["ended"] - run[0]["started"]).all()


def test_a_clock_whose_rate_changes_is_followed():
    middle = 10**12 + 30 * 10**9
    run, start = serial_run(600, 10**8, 10**6, lambda t: t + np.abs(t - middle) // 5000)
    aligned = align(Device(), *run)
    assert not aligned.suspect.any()
    assert np.abs(aligned.start_ns - start).max() < 50_000


@pytest.mark.parametrize("step_ns", [10**8, -2 * 10**9, 3600 * 10**9])
def test_a_clock_that_is_set_leaves_the_shorter_part_suspect(step_ns):
    set_at = 10**12 + 180 * 10**6 + 50_000  # during command 180
    run, start = serial_run(600, 10**6, 10**5, lambda t: t + (t > set_at) * step_ns)
    aligned = align(Device(), *run)
    assert np.flatnonzero(aligned.suspect).tolist() == list(range(181))
    assert np.abs(aligned.start_ns - start)[181:].max() <= aligned.error_ns


@pytest.mark.parametrize("bits", [32, 36, 64])
@pytest.mark.parametrize("sample_every", [0, 50])
def test_timers_that_wrap(bits, sample_every):
    """Ticks of 52.083 ns; the first kernel starts just below the wrap, and the run lasts 20 min."""

    def clock(times):
        ticks = [(t - 10**12 - 6000) * 19_200_000 // 10**9 % 2**bits for t in times.tolist()]
        return np.array(ticks, np.uint64)

    run, start = serial_run(120, 10**10, 10**7, clock, queued=False, sample_every=sample_every)
    aligned = align(Device(ticks_per_second=19_200_000, stamp_bits=bits, timer_bits=bits), *run)
    assert not aligned.suspect.any()
    assert (aligned.end_ns - aligned.start_ns == 10**7).all()
    assert np.abs(aligned.start_ns - start).max() <= aligned.error_ns + 53


def test_a_stale_stamp_is_suspect_and_moves_no_other():
    run, start = serial_run(10, 10**8, 10**6, lambda t: t + 12345, queued=False)
    for name in ("started", "ended"):
        run[0][name][6] = run[0][name][2]
    aligned = align(Device(), *run)
    assert np.flatnonzero(aligned.suspect).tolist() == [6]
    assert np.abs(aligned.start_ns - start).max() < 30_000


def test_a_command_held_by_the_host_may_be_queued_late():
    (stamps, calls, samples, _), start = serial_run(2, 10**5, 10**3, lambda t: t + 777)
    for name in ("queued", "submitted", "started", "ended", "seen_ns"):
        stamps[name][1] += 10**8
    aligned = align(Device(), stamps, calls, samples, np.array([start[1] + 10**8 - 9000]))
    assert not aligned.suspect.any() and abs(aligned.start_ns[0] - start[0]) <= 2000
