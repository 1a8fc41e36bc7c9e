"""Background work tells its owner of its progress and its end, and nobody polls it."""

import queue
import threading

from lanescope.session.tasks import Tasks
from lanescope.trace.errors import InputError


def test_each_start_report_and_end_wakes_the_owner_who_then_delivers():
    wakes, go_on, results = queue.Queue(), threading.Event(), []
    tasks = Tasks(lambda: wakes.put(None))

    def work(progress):
        progress(0.5)
        go_on.wait(60)
        return 7

    task = tasks.start("Counting", work, lambda n: results.append((n, threading.current_thread())))
    for _ in ("start", "report"):
        wakes.get(timeout=60)
    tasks.deliver()
    assert task.share == 0.5 and not results and wakes.empty()
    go_on.set()
    wakes.get(timeout=60)
    assert not results
    tasks.deliver()
    assert results == [(7, threading.current_thread())] and not tasks.running and wakes.empty()


def test_a_task_replaces_one_with_its_key():
    tasks, results = Tasks(), []
    for number in (1, 2):
        tasks.start("Counting", lambda _, number=number: number, results.append, key="count")
    tasks.wait()
    assert results == [2]


def test_bad_input_is_told_as_it_is_and_a_bug_as_a_bug(capsys):
    def refuse(_):
        raise InputError("there is no such file")

    tasks, errors = Tasks(), []
    tasks.failed.connect(errors.append)
    for work in (refuse, lambda _: {}["key"]):
        tasks.start("Opening", work, print)
        tasks.wait()
    assert errors[0] == "there is no such file"
    assert "unexpected error (KeyError" in errors[1]
    assert capsys.readouterr().err.count("Traceback") == 1


def test_work_that_gives_way_goes_on_when_the_rest_is_cancelled():
    tasks, never, gave_way = Tasks(), threading.Event(), threading.Event()
    other = tasks.start("Drawing", lambda _: never.wait(60), print)
    tasks.start("Summing up", lambda _: (tasks.let_others_finish(), gave_way.set()), len)
    assert not gave_way.wait(0.3)
    other.cancel()
    assert gave_way.wait(30)
    never.set()


def test_nobody_is_woken_after_closing():
    wakes, go_on = [], threading.Event()
    tasks = Tasks(lambda: wakes.append(None))
    task = tasks.start("Waiting", lambda _: go_on.wait(0.1), print)
    tasks.close()
    assert task.cancelled and len(wakes) == 1
