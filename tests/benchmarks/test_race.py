import multiprocessing
import sys
from contextlib import closing

import pytest

from dcrf_bench.benchmarks.agreement import Disagreement
from dcrf_bench.benchmarks.cases import Case, Work
from dcrf_bench.benchmarks.contestants import OURS, Contestant
from dcrf_bench.benchmarks.processes import ContestantProcess, Setup
from dcrf_bench.benchmarks.race import Effort, Races
from dcrf_bench.benchmarks.record import Run

CASE, SHORT = Case(Work.NLL, 2, 40, 4), Case(Work.NLL, 2, 9, 4)
BRIEF = Effort(least_turns=2, most_turns=2, enough_seconds=0, limit_seconds=60)
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="memory is read from /proc")


def stand_in(name, **options):
    return Contestant(name, {Work.NLL: f"tests.benchmarks.stand_ins:{name}"}, **options)


@pytest.fixture
def races():
    with closing(Races(Setup("cpu", "torch", 1, memory_limit=100_000_000), Run({}))) as races:
        yield races
    assert not multiprocessing.active_children()


def test_a_disagreeing_peer_ends_the_run_before_anything_is_timed(races):
    with pytest.raises(Disagreement, match="transposing differs from the layer in to_transitions"):
        races.race(CASE, [stand_in("transposing")], BRIEF)
    assert not races.run.measurements


def test_a_peer_that_cannot_be_imported_is_missing(races):
    races.race(CASE, [Contestant("absent", {Work.NLL: "no_such_library:nll"})], BRIEF)
    assert races.run.missing == {"absent (NLL)": "No module named 'no_such_library'"}
    assert list(races.run.at(CASE)) == [OURS.name]


def test_a_fault_in_a_peer_is_not_hidden(races):
    with pytest.raises(RuntimeError, match=r"(?s)broken failed.*a fault of its own"):
        races.race(CASE, [stand_in("broken")], BRIEF)


def test_a_slow_peer_is_stopped_and_runs_again_at_a_smaller_size(races):
    peer = stand_in("endless", answers=False)
    races.race(CASE, [peer], Effort(1, 1, 0, limit_seconds=0.1))
    assert races.run.at(CASE)["endless"].skipped == "stopped at the time limit"
    assert list(races.run.timed(CASE)) == [OURS.name]
    races.race(SHORT, [peer], BRIEF)
    assert "endless" in races.run.timed(SHORT)


@on_linux
def test_a_greedy_peer_is_stopped(races):
    races.race(CASE, [stand_in("greedy")], BRIEF)
    assert races.run.at(CASE)["greedy"].skipped == "stopped at the memory limit"


@on_linux
def test_memory_that_a_call_frees_again_counts_even_after_a_larger_case(races):
    for case in CASE, SHORT:
        races.race(case, [stand_in("wasteful")], BRIEF)
        peaks = {name: found.peak_bytes / 1e6 for name, found in races.run.at(case).items()}
        assert peaks["wasteful"] == pytest.approx(case.frames, abs=3)
        assert peaks[OURS.name] < 3


def test_all_warm_up_before_they_take_turns(races, monkeypatch):
    order, ask = [], ContestantProcess.ask

    def noting(process, method, *arguments, **limits):
        order.append((method, process.contestant is OURS))
        return ask(process, method, *arguments, **limits)

    monkeypatch.setattr(ContestantProcess, "ask", noting)
    races.race(SHORT, [stand_in("wasteful")], BRIEF)
    calls = [step for step in order if step[0] in ("first_call", "turn")]
    assert calls == [(m, ours) for m in ("first_call", "turn", "turn") for ours in (True, False)]
