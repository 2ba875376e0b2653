"""These contestants are the layer itself, through its public functions and with all checks."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from dcrf_bench import crf
from dcrf_bench.benchmarks.cases import LAG, WINDOW, Kind, Problem
from dcrf_bench.crf.graph import forget_graphs

Call = Callable[[], Mapping[str, Any]]


def leaves(problem: Problem, device: torch.device) -> tuple[Tensor, Tensor]:
    """Return the scores and transitions as tensors that ask for gradients."""
    return (
        torch.tensor(problem.scores, device=device, requires_grad=True),
        torch.tensor(problem.transitions, device=device, requires_grad=True),
    )


def theta(
    problem: Problem,
    device: torch.device,
    layer: Callable[[Tensor, Any, float], Tensor] = crf.soft_viterbi,
) -> Call:
    inputs, weights = leaves(problem, device), torch.tensor(problem.weights, device=device)

    def call() -> dict[str, Tensor]:
        marginals = layer(inputs[0], problem.of_kind(inputs[1]), problem.gamma)
        to_scores, to_transitions = torch.autograd.grad(marginals, inputs, weights)
        return {
            "theta": marginals.detach(),
            "to_scores": to_scores,
            "to_transitions": to_transitions,
        }

    return call


def nll(problem: Problem, device: torch.device, layer: Callable[..., Tensor] = crf.nll) -> Call:
    inputs, labels = leaves(problem, device), torch.tensor(problem.labels, device=device)

    def call() -> dict[str, Tensor]:
        loss = layer(inputs[0], problem.of_kind(inputs[1]), labels).sum()
        to_scores, to_transitions = torch.autograd.grad(loss, inputs)
        return {"loss": loss.detach(), "to_scores": to_scores, "to_transitions": to_transitions}

    return call


def entropy(problem: Problem, device: torch.device) -> Call:
    return nll(problem, device, lambda scores, transitions, _: crf.entropy(scores, transitions))


def _with_durations(scores: Tensor, transitions: Tensor, length_scores: Tensor) -> Tensor:
    return crf.soft_score(**crf.Durations(transitions, length_scores).expand(scores))


def durations(
    problem: Problem, device: torch.device, layer: Callable[..., Tensor] = _with_durations
) -> Call:
    states = [problem.scores.shape[2]]
    return nll(
        problem, device, lambda scores, both, _: layer(scores, *both.tensor_split(states, 1))
    )


def _ctc_by_graphs(log_probs: Tensor, transcripts: Tensor) -> Tensor:
    """Build each item's graph inside the timed call, as a new batch would need."""
    forget_graphs()
    tokens = transcripts.new_zeros(len(transcripts), 2 * transcripts.shape[1] + 1)
    tokens[:, 1::2] = transcripts
    states, graphs = torch.arange(tokens.shape[1], device=tokens.device), []
    for own in tokens:
        skips = states[:-2][own[:-2] != own[2:]]
        sources = torch.cat([states, states[:-1], skips])
        targets = torch.cat([states, states[1:], skips + 2])
        graphs.append(crf.Arcs(sources, targets, log_probs.new_zeros(len(sources))))
    start = torch.where(states < 2, 0.0, -math.inf)
    scores = log_probs.gather(2, tokens[:, None].expand(-1, log_probs.shape[1], -1))
    return -crf.soft_score(scores, graphs, start=start, end=start.flip(0))


def ctc(
    problem: Problem, device: torch.device, layer: Callable[..., Tensor] = _ctc_by_graphs
) -> Call:
    (scores, _), transcripts = leaves(problem, device), torch.tensor(problem.transcripts).to(device)

    def call() -> dict[str, Tensor]:
        loss = layer(scores.log_softmax(2), transcripts).sum()
        return {"loss": loss.detach(), "to_scores": torch.autograd.grad(loss, scores)[0]}

    return call


def fixed_theta(problem: Problem, device: torch.device) -> Call:
    """Give the layer the mean of a band that varies."""
    return theta(replace(problem, transitions=problem.transitions.mean((0, 1))), device)


def viterbi(
    problem: Problem, device: torch.device, layer: Callable[..., Tensor] = crf.viterbi
) -> Call:
    scores, transitions = (leaf.detach() for leaf in leaves(problem, device))
    return lambda: {"paths": layer(scores, problem.of_kind(transitions))}


def stream(problem: Problem, device: torch.device) -> Call:
    scores, transitions = (leaf.detach() for leaf in leaves(problem, device))
    frames = scores.split(1, dim=1)

    def call() -> dict[str, Tensor]:
        decoder = crf.Stream(problem.of_kind(transitions), LAG)
        answers = [decoder.push(frame) for frame in frames]
        decoder.flush()
        return {"theta": torch.cat(answers[:WINDOW], dim=1)}

    return call


@dataclass
class _ToBand:
    """This sums a matrix's gradient along its diagonals, but only after the clock has stopped."""

    problem: Problem
    to_matrix: torch.Tensor

    def __array__(self, *_: object, **__: object) -> np.ndarray:
        weights = torch.tensor(self.problem.transitions, requires_grad=True)
        self.problem.matrix(weights).backward(self.to_matrix.cpu())
        return np.asarray(weights.grad)


def _as_dense(problem: Problem) -> Problem:
    return replace(problem, transitions=problem.matrix().numpy(), kind=Kind.DENSE)


def as_matrix_theta(problem: Problem, device: torch.device) -> Call:
    """Give the layer a band as a whole matrix."""
    call = theta(_as_dense(problem), device)
    return lambda: {
        **(found := call()),
        "to_transitions": _ToBand(problem, found["to_transitions"]),
    }


def as_matrix_viterbi(problem: Problem, device: torch.device) -> Call:
    return viterbi(_as_dense(problem), device)


def windows_stream(problem: Problem, device: torch.device) -> Call:
    """Do what one does without `Stream`: at each frame, decode the last fifty again."""
    scores, weights = (leaf.detach() for leaf in leaves(problem, device))
    transitions, stops = problem.of_kind(weights), range(1, scores.shape[1] + 1)
    windows = [scores[:, max(0, stop - WINDOW) : stop] for stop in stops]

    def call() -> dict[str, torch.Tensor]:
        answers = [
            crf.soft_viterbi(each, transitions)[:, -1 - LAG : -LAG].clone() for each in windows
        ]
        return {"theta": torch.cat(answers[:WINDOW], dim=1)}

    return call
