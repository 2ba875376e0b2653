"""A run races each case in turn: all warm up and are checked, and then they take turns."""

import os
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from dcrf_bench.benchmarks import agreement, page, targets
from dcrf_bench.benchmarks.cases import Case, make_problem, regime_of
from dcrf_bench.benchmarks.contestants import CONTESTANTS, OURS, Contestant
from dcrf_bench.benchmarks.processes import ContestantProcess, Missing, OverLimit, Setup
from dcrf_bench.benchmarks.record import Measurement, Run


@dataclass(frozen=True)
class Effort:
    """A contestant leaves after `most_turns`, or after `least_turns` once its time is spent."""

    least_turns: int
    most_turns: int
    enough_seconds: float
    limit_seconds: float  # for one call of a peer


class Races:
    """This keeps each contestant's process between cases, and adds what it measures to a run."""

    def __init__(self, setup: Setup, run: Run) -> None:
        self.setup, self.run = setup, run
        self._processes: dict[str, ContestantProcess] = {}

    def close(self) -> None:
        for process in self._processes.values():
            process.close()

    def race(self, case: Case, peers: Sequence[Contestant], effort: Effort) -> None:
        entrants = self._warm_up_and_check(case, peers, effort)
        times: dict[str, list[float]] = {name: [] for name in entrants}
        for turn in range(effort.most_turns):
            for name, seconds in times.items():
                if turn < effort.least_turns or sum(seconds) < effort.enough_seconds:
                    seconds += self._processes[name].ask("turn")
        for name, seconds in times.items():
            self._processes[name].ask("finish")
            lower, median, upper = (float(f"{q:.4g}") for q in np.percentile(seconds, [25, 50, 75]))
            self.run.measurements.append(
                replace(
                    entrants[name], calls=len(seconds), seconds=median, quartiles=(lower, upper)
                )
            )

    def _warm_up_and_check(
        self, case: Case, peers: Sequence[Contestant], effort: Effort
    ) -> dict[str, Measurement]:
        problem = make_problem(case)
        entrants: dict[str, Measurement] = {}
        expected: agreement.Results = {}
        for contestant in (OURS, *peers):
            name = contestant.name
            process = self._processes.setdefault(name, ContestantProcess(contestant, self.setup))
            # A first call also pays for its memory pages, so it gets more than the limit.
            seconds = np.inf if contestant is OURS else 1.5 * effort.limit_seconds
            try:
                process.ask("prepare", case.work, problem)
                first = process.ask("first_call", limit_seconds=seconds)
            except Missing as error:
                self.run.missing[f"{name} ({case.work})"] = str(error)
            except OverLimit as error:
                self.run.measurements.append(Measurement(case, name, skipped=str(error)))
            else:
                entrants[name] = Measurement(case, name, peak_bytes=first.peak_bytes)
                if contestant is OURS:
                    expected = first.results
                    arithmetic = regime_of(case, problem, self.setup.backend)
                    entrants[name] = replace(entrants[name], regime=arithmetic)
                elif contestant.answers:
                    who = f"{case}: {name}"
                    gap = agreement.check(problem, expected, first.results, who, contestant.drifts)
                    entrants[name] = replace(entrants[name], difference=float(f"{gap:.2g}"))
            if not entrants:
                break  # without the layer there is nothing to check a peer against
        return entrants


FOR_TARGETS = Effort(least_turns=3, most_turns=7, enough_seconds=3.0, limit_seconds=30.0)
FOR_SWEEPS = Effort(least_turns=1, most_turns=3, enough_seconds=0.8, limit_seconds=4.0)


def measure(setup: Setup, run: Run, quick: bool) -> None:
    """Race the cases of the targets, and then those of the sweeps."""
    began, busy = time.perf_counter(), [busy_cores()]
    wanted = targets.peers_by_case()
    lines = [] if quick else [s.cases(work) for work in targets.WORKS for s in targets.SWEEPS]
    total = len({*wanted, *(case for line in lines for case in line)})

    def race(case: Case, peers: Sequence[Contestant], effort: Effort, number: int) -> None:
        elapsed = time.perf_counter() - began
        print(f"[{number}/{total}, {elapsed:.0f} s] {case}", end="", file=sys.stderr, flush=True)
        races.race(case, peers, effort)
        outcomes = (
            f"{name} {'skipped' if found.skipped else page.duration(found.seconds)}"
            for name, found in run.at(case).items()
        )
        print(f": {', '.join(outcomes) or 'missing'}", file=sys.stderr)

    def able(case: Case, contestants: Sequence[Contestant]) -> list[Contestant]:
        return [
            peer
            for peer in contestants
            if peer is not OURS
            and case.work in peer.entries
            and case.kind in peer.kinds
            and setup.device in peer.devices
        ]

    raced: list[Case] = []
    with closing(Races(setup, run)) as races:
        for case, peers in wanted.items():
            raced.append(case)
            race(case, able(case, peers), FOR_TARGETS, len(raced))
        for line in lines:
            for place, case in enumerate(line):
                if case not in raced:
                    raced.append(case)
                    peers = _within_limits(able(case, CONTESTANTS), case, line[:place], setup, run)
                    race(case, peers, FOR_SWEEPS, len(raced))

    if setup.backend == "numba" and not quick:
        run.conditions["first_call_seconds"] = time_first_calls()
    busy.append(busy_cores())
    run.conditions |= {
        "busy_cores": None if None in busy else max(cores or 0.0 for cores in busy),
        "target_limit_seconds": FOR_TARGETS.limit_seconds,
        "sweep_limit_seconds": None if quick else FOR_SWEEPS.limit_seconds,
        "run_seconds": round(time.perf_counter() - began),
    }


def _within_limits(
    peers: Sequence[Contestant], case: Case, smaller: Sequence[Case], setup: Setup, run: Run
) -> list[Contestant]:
    """Return the peers that may start, and record the others as skipped."""
    starters = []
    for peer in peers:
        earlier = [found for size in smaller if (found := run.at(size).get(peer.name))]
        reason = targets.reason_to_skip(case, earlier, FOR_SWEEPS.limit_seconds, setup.memory_limit)
        if reason:
            run.measurements.append(Measurement(case, peer.name, skipped=reason))
        else:
            starters.append(peer)
    return starters


def busy_cores() -> float | None:
    """Return how many cores other programs keep busy, or None where the system does not say."""

    def busy_seconds() -> float:
        user, nice, system = Path("/proc/stat").read_text().split()[1:4]
        return (int(user) + int(nice) + int(system)) / os.sysconf("SC_CLK_TCK")

    pause = 0.3
    try:
        before = busy_seconds()
    except OSError:
        return None
    time.sleep(pause)
    return round((busy_seconds() - before) / pause, 1)


_FIRST_CALLS = {
    "Θ, dense": "soft_viterbi(scores, torch.randn(207, 207))",
    "Θ, Band": "soft_viterbi(scores, Band(torch.randn(49), -15))",
    "NLL, dense": "nll(scores, torch.randn(207, 207), torch.zeros(8, 500).long())",
}
_FIRST_PROGRAM = """
import time, torch
scores, began = torch.randn(8, 500, 207, requires_grad=True), time.perf_counter()
from dcrf_bench.crf import *
result = {}
result.backward(torch.ones_like(result))
print(time.perf_counter() - began)
"""


def time_first_calls() -> dict[str, float]:
    """Time the import and a first forward and backward pass, with no kernel compiled yet."""
    seconds = {}
    for name, call in _FIRST_CALLS.items():
        with TemporaryDirectory() as cache:
            command = [sys.executable, "-c", _FIRST_PROGRAM.format(call)]
            printed = subprocess.check_output(command, env=os.environ | {"NUMBA_CACHE_DIR": cache})
        seconds[name] = round(float(printed), 1)
    return seconds
