"""Problems, refusals and verdicts are records, which outlive the release that wrote them."""

import json
from dataclasses import replace
from typing import Literal, get_args, get_origin

import msgspec
import pytest

from lanescope.capture.merge import merge
from lanescope.cli.main import main
from lanescope.diagnose.replaying import replay
from lanescope.diagnose.unfinished import Unfinished
from lanescope.evidence import problems, refusals, verdicts
from lanescope.evidence.saved import AnyEvidence, SavedCaveat, SavedEvidence, Sentence, kinds_of
from lanescope.files import open_trace
from lanescope.files.stripping import strip
from lanescope.sim.captured.options import ReplayOptions
from lanescope.trace.api_trace import Problem
from lanescope.trace.file import load_trace, save_trace
from lanescope.trace.manifest import decode, encode
from lanescope.trace.model import Source, Trace
from lanescope.trace.verdict import Coverage
from tests.support import ROOT
from tests.trace.test_file import edit_manifest, small_trace
from tests.trace.test_format import V1

PRIVATE = "/home/secret/folder/file"
KINDS = [*kinds_of(SavedEvidence).values(), *kinds_of(SavedCaveat).values()]


def example(kind):
    """A value of any type that a record's field has, with a path for each text."""
    if kind is AnyEvidence:
        return refusals.CannotSimulate(PRIVATE)
    if get_origin(kind) is Literal:
        return get_args(kind)[0]
    if get_origin(kind) is tuple:
        return tuple(example(each) for each in get_args(kind) if each is not ...)
    if get_args(kind):
        return example(get_args(kind)[0])
    if issubclass(kind, msgspec.Struct):
        return kind(**{each.name: example(each.type) for each in msgspec.structs.fields(kind)})
    return {str: PRIVATE, int: 3, float: 0.5, bool: True}[kind]


def every_problem():
    return [Problem.of(example(kind)) for kind in kinds_of(problems.ProblemEvidence).values()]


def test_every_kind_has_words_and_comes_back():
    for kind in KINDS:
        saved = json.loads(json.dumps(encode(example(kind), None)))
        assert saved["message"], kind
        assert decode(saved, kind, None, "record") == example(kind)


def test_no_two_kinds_share_a_tag():
    unseen = [SavedEvidence, SavedCaveat]
    for kind in unseen:
        unseen += kind.__subclasses__()
        assert kind in KINDS or kind.__subclasses__(), kind


def test_the_tracers_log_each_of_their_kinds_and_no_other_problem():
    folder = ROOT / "tracers" / "lanescope" / "capture"
    code = "".join(path.read_text() for path in folder.rglob("*.[ch]"))
    logged = {rest.partition('"')[0] for rest in code.split('ls_problem("')[1:]}
    assert logged == set(kinds_of(problems.TracerProblem))
    assert all(f'"{tag}"' in code for tag in kinds_of(refusals.TracerRefusal))


@pytest.mark.parametrize("name", ["t.lanescope", "t.json"])
def test_problems_are_saved_and_exported_whole(tmp_path, name):
    save_trace(replace(small_trace(), problems=every_problem()), tmp_path / "in.lanescope")
    assert main(["export", str(tmp_path / "in.lanescope"), "-o", str(tmp_path / name)]) == 0
    assert open_trace(tmp_path / name).problems == every_problem()


def test_stripping_reaches_the_evidence():
    stripped = strip(Trace(Source.RECORDED, problems=[*every_problem(), Problem(PRIVATE)]))
    assert "secret" not in json.dumps(encode(stripped, None))
    assert [each.kind for each in stripped.problems[:-1]] == [p.kind for p in every_problem()]


def test_a_later_releases_kinds_keep_their_words(tmp_path):
    def later(manifest):
        unknown = {"kind": "later", "figure": [1], "message": "It is new"}
        trace = manifest["trace"]
        trace["problems"] = [{"message": "It is new", "severity": "error", "evidence": unknown}]
        trace["dispatches"][0]["verdict"].update(evidence=unknown, caveats=[unknown])
        trace["captures"][0].update(refusal_reason=unknown)

    save_trace(load_trace(V1 / "replayed.lanescope"), path := tmp_path / "t")
    edit_manifest(path, later)
    save_trace(load_trace(path), path)
    trace = load_trace(path)
    (problem,), verdict = trace.problems, trace.dispatches[0].verdict
    assert (problem.kind, problem.severity, problem.message) == ("later", "error", "It is new")
    assert verdict.evidence.text == verdict.caveats[0].text == "It is new"
    assert replay(trace).refused == {trace.captures[0].command: "It is new"}


def test_merging_adds_up_a_counter():
    def trace(lines):
        counted = [Problem.of(problems.UnreadableLines(lines)), Problem.of(problems.NeverEnded())]
        return Trace(Source.IMPORTED, problems=counted)

    assert [each.with_count for each in merge([trace(2), trace(3)], together=True).problems] == [
        "5 lines could not be read",
        "Commands were submitted but never seen to end: outcome unknown (2 times)",
    ]


@pytest.mark.parametrize(
    ("message", "count", "kind", "ending"),
    [
        ("Commands were submitted but never seen to end: outcome unknown", 3, "never-ended", "s)"),
        ("The outcome of 2 commands is unknown: but never seen to run", 2, "never-ran", "run"),
        ("Nothing was captured: no launch matches 'a'", 1, "nothing-captured", "'a'"),
        ("Launches of k were not captured: it is odd", 2, "launches-not-captured", "(2 times)"),
        ("1,200 lines could not be read", 1200, "sentence", "read"),
    ],
)
def test_the_first_releases_sentences_behave_as_they_did(message, count, kind, ending):
    problem = decode({"message": message, "count": count}, Problem, None, "problem")
    assert (problem.message, problem.kind) == (message, kind)
    assert problem.with_count.endswith(ending)
    assert Unfinished.is_told_by(problem) == ("never seen" in message)


def test_a_name_cannot_pass_for_a_kind():
    stuck = Problem.of(problems.TimerStuck("Commands were submitted but never seen to end 2"), 2)
    assert not Unfinished.is_told_by(stuck) and stuck.with_count.endswith("(2 times)")


def test_a_whole_replay_clears_the_problem_of_a_stopped_one(tmp_path):
    def as_first_released(manifest):
        del manifest["trace"]["problems"][0]["evidence"]
        del manifest["trace"]["dispatches"][0]["stop_reason"]

    stopped = replay(load_trace(V1 / "captured.lanescope"), ReplayOptions(max_steps=3)).trace
    assert stopped.problems[0].evidence.reason == refusals.OverStepBudget(3)
    save_trace(stopped, path := tmp_path / "t")
    edit_manifest(path, as_first_released)
    old = load_trace(path)
    assert old.dispatches[0].stop_reason == Sentence("it reached the step budget of 3")
    assert replay(old, ReplayOptions([])).trace.problems[0].message == stopped.problems[0].message
    assert replay(old).trace.problems == replay(stopped).trace.problems == []


def test_a_verdict_holds_its_evidence_reason_and_coverage(tmp_path):
    trace = load_trace(V1 / "captured.lanescope")
    save_trace(done := replay(trace).trace, tmp_path / "t")
    verdict = load_trace(tmp_path / "t").dispatches[0].verdict
    assert verdict == done.dispatches[0].verdict
    assert verdict.message == load_trace(V1 / "replayed.lanescope").dispatches[0].verdict.message
    assert (verdict.evidence.count, verdict.evidence.first) == (4, "totals[0]")
    assert isinstance(verdict.reason, verdicts.DataRace)
    size = sum(len(each.before) for each in trace.captures[0].snapshots)
    assert verdict.coverage == Coverage(size, size)
    (part,) = replay(trace, ReplayOptions(groups=[0])).replayed
    assert part.verdict.coverage == Coverage(4, size)


def test_merging_keeps_what_all_runs_share_and_how_any_failed():
    def details(*every):
        return merge([Trace(Source.RECORDED, details=each) for each in every]).details

    sound = {"command": ["solve"], "exit_status": 0, "children_cut_short": ""}
    failed = {"exit_status": 3, "children_cut_short": "worker"}
    assert details(sound, sound) == sound
    assert details(sound, failed | {"command": ["other"]}) == failed
    assert details(sound, {}) == {}
