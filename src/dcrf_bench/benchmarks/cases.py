"""A case says what is timed and at what size, and its problem holds the inputs for everyone.

The inputs imitate dCRF-T models trained on Bach10. There, staying is the best transition, a near
move costs about 5 and a leap about 10; scores change slowly and peak about 2 above their mean.
"""

import math
from dataclasses import dataclass
from enum import StrEnum
from importlib import import_module

import numpy as np
import torch

from dcrf_bench.crf import Arcs, Band, regimes
from dcrf_bench.crf.backends import MODULES
from dcrf_bench.crf.chain import Chain
from dcrf_bench.crf.protocol import Direction


class Work(StrEnum):
    THETA = "Θ"
    NLL = "NLL"
    VITERBI = "Viterbi"
    STEP = "training step"
    STREAM = "Stream"
    ENTROPY = "entropy"
    CTC = "CTC"
    DURATIONS = "Durations"

    @property
    def heading(self) -> str:
        return _HEADINGS[self]


_HEADINGS = {
    Work.THETA: "Θ, forward and backward",
    Work.NLL: "NLL, forward and backward",
    Work.VITERBI: "Hard Viterbi",
    Work.STEP: "dCRF-T training step, one thread",
    Work.STREAM: "Θ at a lag of 10, one frame a call",
    Work.ENTROPY: "Entropy, forward and backward",
    Work.CTC: "CTC with 90 labels, from new graphs to the gradient",
    Work.DURATIONS: "Soft score with `Durations` up to 50, forward and backward",
}
LAG, WINDOW, LONGEST = 10, 50, 50  # frames
LABELS_A_FRAME = 90 / 600


class Kind(StrEnum):
    DENSE = "dense"
    BAND = "Band of ±24, outside finite"
    CLOSED_BAND = "Band of ±24, outside −inf"
    BAND_AND_REST = "Band of ±24 and a rest"
    VARYING_BAND = "Band of ±24 by item and frame"
    ARCS = "5 arcs a state"
    BY_FRAME = "transitions by frame"
    # These two have next to no moves, so they show what the states alone cost.
    BARE_BAND = "Band of ±0, outside finite"
    LOOPS = "1 arc a state"


@dataclass(frozen=True)
class Case:
    work: Work
    batch: int
    frames: int
    states: int
    gamma: float = 1.0
    noise: bool = False  # standard normal inputs, in place of ones like a trained model's
    kind: Kind = Kind.DENSE

    @property
    def products(self) -> int:
        """Count the multiply-adds of one sweep."""
        return self.batch * self.frames * self.states**2

    @property
    def size(self) -> str:
        return f"{self.batch} × {self.frames:,} × {self.states:,}"

    @property
    def remarks(self) -> str:
        temperature = f", γ = {self.gamma:g}" if self.gamma != 1 else ""
        kind = "" if self.kind is Kind.DENSE else f", {self.kind}"
        return kind + temperature + (", noise" if self.noise else "")

    def __str__(self) -> str:
        return f"{self.work} at {self.size}{self.remarks}"


SPREAD = 15.0
NOTE_FRAMES = 25
REST_COST = 5.0
_REACHES = dict.fromkeys([Kind.BAND, Kind.CLOSED_BAND, Kind.BAND_AND_REST, Kind.VARYING_BAND], 24)
_REACHES[Kind.BARE_BAND] = 0
_ARCS_A_STATE = {Kind.ARCS: 5, Kind.LOOPS: 1}


@dataclass(frozen=True)
class Problem:
    scores: np.ndarray  # float32 (batch, frames, states)
    # Float32: a matrix as [from, to], one for each move, or weights. With durations, the scores of
    # each state's lengths follow its row of the matrix.
    transitions: np.ndarray
    labels: np.ndarray  # int64 (batch, frames)
    weights: np.ndarray  # the gradient that reaches Θ; a constant one would give gradients of 0
    gamma: float
    kind: Kind = Kind.DENSE
    arcs: np.ndarray | None = None  # sources and targets

    def of_kind(self, weights: torch.Tensor) -> torch.Tensor | Band | Arcs:
        """Return the transitions as the layer takes them, given their numbers as a tensor."""
        if self.arcs is not None:
            return Arcs(torch.from_numpy(self.arcs[0]), torch.from_numpy(self.arcs[1]), weights)
        if self.kind is Kind.BAND_AND_REST:
            rest = weights.new_full((1, self.scores.shape[2]), -REST_COST)
            return Band(weights, -SPREAD, rows=rest, columns=rest.T[:-1])
        if self.kind in _REACHES:
            return Band(weights, -math.inf if self.kind is Kind.CLOSED_BAND else -SPREAD)
        return weights

    @property
    def transcripts(self) -> np.ndarray:
        """Return the labels for CTC, in which state 0 is the blank."""
        return 1 + self.labels[:, : max(1, round(self.scores.shape[1] * LABELS_A_FRAME))]

    def matrix(self, weights: torch.Tensor | None = None) -> torch.Tensor:
        found = self.of_kind(torch.tensor(self.transitions) if weights is None else weights)
        return found if isinstance(found, torch.Tensor) else found.dense(self.scores.shape[2])


def make_problem(case: Case) -> Problem:
    rng = np.random.default_rng(0)
    shape = case.batch, case.frames, case.states
    notes = (rng.random(shape[:2]) < 1 / NOTE_FRAMES).cumsum(axis=1)
    items, most_notes = np.arange(case.batch)[:, None], notes.max() + 1
    pitches = rng.integers(case.states, size=(case.batch, most_notes))
    scores = rng.standard_normal(shape, dtype=np.float32)
    arcs = None
    transitions: np.ndarray
    if case.kind in _ARCS_A_STATE:
        arcs = _random_arcs(case.states, _ARCS_A_STATE[case.kind], rng)
        transitions, pitches = (
            rng.standard_normal(arcs[0].shape),
            pitches[:, :1].repeat(most_notes, 1),
        )
    elif case.kind is Kind.BY_FRAME:
        transitions = rng.standard_normal((case.batch, case.frames - 1, case.states, case.states))
    elif case.work is Work.DURATIONS:
        transitions = rng.standard_normal((case.states, case.states + LONGEST))
    elif case.noise:
        transitions = rng.standard_normal((case.states, case.states))
    else:
        transitions = _sticky_transitions(case.states, rng)
        peaks = 2 * np.exp(-(((np.arange(case.states) - pitches[..., None]) / 2) ** 2))
        spectra = peaks + 0.5 * rng.standard_normal(peaks.shape)
        scores = 0.1 * scores + spectra.astype(np.float32)[items, notes]
    if (reach := _REACHES.get(case.kind)) is not None:
        reach = min(reach, case.states - 1)
        transitions = np.concatenate([transitions[reach:0:-1, 0], transitions[0, : reach + 1]])
    if case.kind is Kind.VARYING_BAND:
        transitions = transitions + rng.standard_normal((case.batch, case.frames - 1, 1)) * (
            transitions < 0  # each frame makes all changes of note likelier or less so
        )
    needs_weights = case.work in (Work.THETA, Work.ENTROPY)
    weights = rng.standard_normal(shape if needs_weights else 0, dtype=np.float32)
    labels = pitches[items, notes]
    if case.work is Work.CTC:
        labels = rng.integers(case.states - 1, size=shape[:2])
    return Problem(
        scores, transitions.astype(np.float32), labels, weights, case.gamma, case.kind, arcs
    )


def _random_arcs(states: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """Draw a loop on each state, and other arcs anywhere, which is the layer's worst case."""
    others = rng.choice(states * (states - 1), (count - 1) * states, replace=False)
    sources, steps = np.divmod(others, states - 1)
    loops = np.arange(states)
    return np.stack([np.r_[loops, sources], np.r_[loops, (sources + 1 + steps) % states]])


def _sticky_transitions(states: int, rng: np.random.Generator) -> np.ndarray:
    moves = np.arange(1 - states, states)
    costs = np.minimum(5 + np.abs(moves) / 5, 10) + 1.5 * rng.standard_normal(len(moves))
    costs = np.where(moves == 0, 0, np.abs(costs))
    diagonals = -costs * SPREAD / max(costs.max(), 1e-9)
    return diagonals[np.arange(states) - np.arange(states)[:, None] + states - 1]


def regime_of(case: Case, problem: Problem, backend: str) -> str:
    """Name the arithmetic that the layer takes for these inputs."""
    if case.work is Work.VITERBI:
        return "max-plus"
    if backend == "numba" and case.work is Work.NLL:
        small = import_module(MODULES[backend]).small
        if small.is_small(problem.scores.shape, problem.transitions.shape):
            return "rescaled float64"
    if case.kind is not Kind.DENSE or case.work in (Work.CTC, Work.DURATIONS):
        return (
            "by vector" if backend == "numba" and case.kind is not Kind.BY_FRAME else "log domain"
        )
    scores, transitions = torch.from_numpy(problem.scores), torch.from_numpy(problem.transitions)
    lengths = torch.full((case.batch,), case.frames)
    chain = Chain.of(scores, transitions, lengths, problem.gamma)
    rescaling = regimes.choose(chain, torch.float64 if backend == "torch" else torch.float32)
    if rescaling is None or rescaling.dtype != scores.dtype:
        if backend == "triton":  # it multiplies only in the type of the scores
            rescaling = None
        elif backend == "numba":  # it goes by how deep the messages turn out to be
            messages, _ = import_module(MODULES[backend]).sweep(chain, list(Direction))
            rescaling = regimes.choose(chain, depth=-min(float(each.min()) for each in messages))
    return f"rescaled {str(rescaling.dtype).removeprefix('torch.')}" if rescaling else "log domain"
