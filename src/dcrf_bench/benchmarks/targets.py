"""The targets are the claims that a run must bear out, and the sweeps are the sizes it draws."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from dcrf_bench.benchmarks.cases import Case, Kind, Work
from dcrf_bench.benchmarks.contestants import (
    ALGORITHM_1,
    DENSE_PATH,
    DYNAMAX,
    FIXED_BAND,
    LIBROSA,
    OUR_THETA,
    OURS,
    PRODUCTS,
    PYTORCH_CRF,
    PYTORCH_STRUCT,
    SCATTER,
    SEGMENTS,
    TORBI,
    TORCH_CTC,
    WINDOWS,
    Contestant,
)
from dcrf_bench.benchmarks.record import Measurement, Run

USUAL = 8, 500, 207
TAGGING = 32, 30, 9
PITCH = 8, 500, 1440
GRAPH = 8, 300, 5000
LONGER = 10
MOST_FIRST_CALL_SECONDS = 10
MOST_GROWTH = 12  # linear, with a fifth to spare for the caches that a longer input overflows


@dataclass(frozen=True)
class Target:
    """The layer is `speedups[device]` times as fast as the fastest of the peers, or faster."""

    case: Case
    peers: tuple[Contestant, ...]
    speedups: dict[str, float]


_DECODERS = LIBROSA, DYNAMAX, PYTORCH_CRF

TARGETS = (
    Target(Case(Work.THETA, *USUAL), (ALGORITHM_1,), {"cpu": 60, "cuda": 50}),
    Target(Case(Work.THETA, *USUAL), (DYNAMAX,), {"cpu": 5}),
    Target(Case(Work.THETA, *USUAL), (PRODUCTS,), {"cpu": 1 / 1.25}),
    Target(Case(Work.NLL, *USUAL), (PYTORCH_CRF,), {"cpu": 40}),
    Target(Case(Work.NLL, *USUAL), (DYNAMAX,), {}),
    Target(Case(Work.VITERBI, *USUAL), _DECODERS, {"cpu": 10}),
    Target(Case(Work.VITERBI, *USUAL, noise=True), _DECODERS, {"cpu": 10}),
    Target(Case(Work.THETA, *USUAL, gamma=0.01), (ALGORITHM_1,), {"cpu": 8}),
    Target(Case(Work.STEP, *USUAL), (ALGORITHM_1,), {"cpu": 25}),
    Target(Case(Work.NLL, *TAGGING, noise=True), (PYTORCH_CRF,), {"cpu": 1}),
    Target(Case(Work.VITERBI, *TAGGING, noise=True), (PYTORCH_CRF,), {"cpu": 1}),
    Target(Case(Work.NLL, 1, 5, 207), (DYNAMAX, PYTORCH_CRF), {}),
    Target(Case(Work.THETA, *PITCH, kind=Kind.BAND), (DENSE_PATH,), {"cpu": 8}),
    Target(Case(Work.THETA, *PITCH, kind=Kind.CLOSED_BAND), (DENSE_PATH,), {"cpu": 8}),
    Target(Case(Work.THETA, *PITCH, kind=Kind.BAND_AND_REST), (DENSE_PATH,), {}),
    Target(Case(Work.THETA, *PITCH, kind=Kind.BARE_BAND), (DENSE_PATH,), {}),
    *(
        Target(Case(Work.VITERBI, *PITCH, kind=kind), (peer,), {"cpu": speedup})
        for kind in (Kind.BAND, Kind.CLOSED_BAND)
        for peer, speedup in ((DENSE_PATH, 5), (TORBI, 1))
    ),
    Target(Case(Work.NLL, *GRAPH, noise=True, kind=Kind.ARCS), (SCATTER,), {"cpu": 20}),
    Target(Case(Work.NLL, *GRAPH, noise=True, kind=Kind.LOOPS), (SCATTER,), {}),
    Target(
        Case(Work.NLL, 32, 100, 20, noise=True, kind=Kind.BY_FRAME),
        (PYTORCH_STRUCT, DYNAMAX),
        {"cpu": 2},
    ),
    Target(Case(Work.STREAM, 1, 500, 360, kind=Kind.BAND), (WINDOWS,), {"cpu": 3}),
    Target(Case(Work.CTC, 16, 600, 32, noise=True), (TORCH_CTC,), {"cpu": 2.5}),
    *(
        Target(Case(Work.THETA, *size, kind=Kind.VARYING_BAND), (FIXED_BAND,), {"cpu": 1 / 1.5})
        for size in (PITCH, (8, 500, 360))
    ),
    Target(Case(Work.ENTROPY, *USUAL), (OUR_THETA,), {"cpu": 1 / 3}),
    Target(Case(Work.DURATIONS, 4, 500, 88, noise=True), (SEGMENTS,), {}),
)
LINEAR = tuple(Case(work, *USUAL) for work in (Work.THETA, Work.NLL, Work.VITERBI))


def lengthened(case: Case) -> Case:
    return replace(case, frames=LONGER * case.frames)


def peers_by_case() -> dict[Case, list[Contestant]]:
    """Return the cases that the targets need, and the peers in each."""
    peers: dict[Case, list[Contestant]] = {}
    for target in TARGETS:
        peers.setdefault(target.case, []).extend(target.peers)
        if target.case in LINEAR:  # straight after, while the machine is in the same state
            peers.setdefault(lengthened(target.case), [])
    return peers


def was_tried(target: Target, run: Run) -> bool:
    """Say whether the run has this target; an older run, or one on another device, may not."""
    lacking = (f"{each.name} ({target.case.work})" for each in (OURS, *target.peers))
    met = run.at(target.case)
    return any(peer.name in met for peer in target.peers) or any(map(run.missing.get, lacking))


@dataclass(frozen=True)
class TargetOutcome:
    ours: Measurement
    rival: Measurement  # the fastest of the peers that ran
    absent: list[str]
    wanted: float | None

    @property
    def speedup(self) -> float:
        return self.rival.seconds / self.ours.seconds

    @property
    def met(self) -> bool | None:
        """Give the verdict, or None without a target or while an absent peer could overturn it."""
        if self.wanted is None:
            return None
        return False if self.speedup < self.wanted else None if self.absent else True


def judge(target: Target, run: Run) -> TargetOutcome | None:
    """Compare the layer with the fastest peer; return None if either side did not run."""
    timed, device = run.timed(target.case), run.conditions["device"]
    names = [peer.name for peer in target.peers if device in peer.devices]
    rivals = [timed[name] for name in names if name in timed]
    if OURS.name not in timed or not rivals:
        return None
    fastest = min(rivals, key=lambda rival: rival.seconds)
    absent = [name for name in names if name not in timed]
    return TargetOutcome(timed[OURS.name], fastest, absent, target.speedups.get(device))


WORKS = Work.THETA, Work.NLL, Work.VITERBI


@dataclass(frozen=True)
class Sweep:
    axis: str
    values: tuple[int, ...]
    fixed: tuple[int, int, int]  # batch, frames and states, of which `axis` is replaced

    def cases(self, work: Work) -> list[Case]:
        changes: list[dict] = [{self.axis: value} for value in self.values]
        return [replace(Case(work, *self.fixed), **change) for change in changes]


SWEEPS = (
    Sweep("frames", (5, 50, 500, 5_000, 50_000), (1, 500, 207)),  # a long input comes alone
    Sweep("states", (2, 8, 32, 207, 400, 1_024), (8, 500, 207)),
    Sweep("batch", (1, 2, 8, 32, 64), (8, 500, 207)),
)


def reason_to_skip(
    case: Case, smaller: Sequence[Measurement], limit_seconds: float, limit_bytes: int
) -> str:
    """Say why a peer should sit this case out, from its trend over the last two smaller ones."""
    if smaller and smaller[-1].skipped:
        return "over a limit at a smaller size"
    if len(smaller) < 2:
        return ""
    first, second = smaller[-2:]
    steps = (case.products - second.case.products) / (second.case.products - first.case.products)
    if second.seconds + steps * (second.seconds - first.seconds) > limit_seconds:
        return "would pass the time limit"
    before, after = first.peak_bytes or 0, second.peak_bytes or 0
    return "would pass the memory limit" if after + steps * (after - before) > limit_bytes else ""
