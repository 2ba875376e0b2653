"""These contestants are other libraries, and loops that a user of torch would write.

Each imports its library when it is built, so that a missing library costs only its own row.
"""

from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor

from dcrf_bench.benchmarks import ours
from dcrf_bench.benchmarks.cases import Problem
from dcrf_bench.benchmarks.ours import Call
from dcrf_bench.crf import Arcs


def algorithm_1(scores: Tensor, transitions: Tensor, gamma: float) -> Tensor:
    """Run the paper's Algorithm 1 under autograd, in the fastest form that we found for it.

    It keeps a states × states softmax for each frame, then multiplies back through them.
    """
    # Indexing frame by frame would make the backward pass quadratic in frames.
    value, *frames = (scores / gamma).unbind(1)
    into = (transitions / gamma).T.contiguous()  # reductions are fastest along the last axis
    choices = []
    for frame in frames:
        candidates = value[:, None] + into
        choice = candidates.softmax(-1)
        # The log-sum-exp, read off the softmax. torch.logsumexp would exponentiate again, and its
        # exponential is several times slower where it underflows.
        best = candidates.detach().max(-1, keepdim=True).indices
        value = frame + (candidates.gather(-1, best) - choice.gather(-1, best).log()).squeeze(-1)
        choices.append(choice)
    marginals = [value.softmax(-1)[:, None]]
    for choice in reversed(choices):
        marginals.append(marginals[-1].bmm(choice))
    return torch.cat(marginals[::-1], dim=1)


def algorithm_1_theta(problem: Problem, device: torch.device) -> Call:
    return ours.theta(problem, device, layer=algorithm_1)


def products_theta(problem: Problem, device: torch.device) -> Call:
    """Do the multiply-adds of Θ and its gradients, with no dependency between frames."""
    rows = torch.tensor(problem.scores, device=device).flatten(0, 1)
    matrix = torch.tensor(problem.transitions, device=device)
    product = torch.empty_like(rows)

    def call() -> dict[str, torch.Tensor]:
        for _ in range(6):
            torch.mm(rows, matrix, out=product)
        return {}

    return call


def scatter_nll(problem: Problem, device: torch.device) -> Call:
    """Run the forward algorithm over a list of arcs, as a loop under autograd.

    Frames come from one `unbind`, and no gradient passes through the maxima. Both make it faster.
    """
    assert problem.arcs is not None
    sources, targets = torch.tensor(problem.arcs, device=device)
    numbers = {move: arc for arc, move in enumerate(zip(*problem.arcs, strict=True))}
    moves = map(pairwise, problem.labels)
    taken = torch.tensor([[numbers[move] for move in item] for item in moves], device=device)

    def loss(scores: Tensor, arcs: Arcs, labels: Tensor) -> Tensor:
        (totals, *frames), index = scores.unbind(1), targets.expand(len(scores), -1)
        for frame in frames:
            terms = totals.index_select(1, sources) + arcs.weights
            peaks = torch.full_like(totals, -torch.inf).scatter_reduce_(
                1, index, terms.detach(), "amax"
            )
            weights = (terms - peaks.index_select(1, targets)).exp()
            totals = frame + peaks + torch.zeros_like(totals).scatter_add_(1, index, weights).log()
        visits = scores.gather(2, labels[..., None]).sum((1, 2))
        return totals.logsumexp(1) - visits - arcs.weights[taken].sum(1)

    return ours.nll(problem, device, loss)


def torch_ctc(problem: Problem, device: torch.device) -> Call:
    (batch, frames, _), labels = problem.scores.shape, problem.transcripts.shape[1]
    lengths = torch.full((batch,), frames), torch.full((batch,), labels)

    def loss(log_probs: Tensor, transcripts: Tensor) -> Tensor:
        inputs = log_probs.transpose(0, 1), transcripts, *lengths
        return torch.nn.functional.ctc_loss(*inputs, reduction="none")

    return ours.ctc(problem, device, loss)


def segments_durations(problem: Problem, device: torch.device) -> Call:
    """Run the semi-Markov forward algorithm as a loop under autograd."""

    def soft_score(scores: Tensor, transitions: Tensor, length_scores: Tensor) -> Tensor:
        # The paths whose last segment has lasted 1, 2 and more frames, without its length's score.
        running = scores.new_empty(len(scores), scores.shape[2], 0)
        entering, longest = torch.zeros_like(scores[:, 0]), length_scores.shape[1]
        for frame in scores.unbind(1):
            running = torch.cat([entering[..., None], running[..., : longest - 1]], 2)
            running = running + frame[..., None]
            ended = (running + length_scores[:, : running.shape[2]]).logsumexp(2)
            entering = (ended[..., None] + transitions).logsumexp(1)
        return ended.logsumexp(1)

    return ours.durations(problem, device, soft_score)


def _pytorch_crf(problem: Problem, device: torch.device) -> tuple[Any, Tensor]:
    """Return its layer, with start and end scores of 0, and the scores with frames first."""
    from torchcrf import CRF

    layer = CRF(len(problem.transitions)).to(device)
    with torch.no_grad():
        layer.transitions.copy_(torch.tensor(problem.transitions))
        layer.start_transitions.zero_()
        layer.end_transitions.zero_()
    return layer, torch.tensor(problem.scores, device=device).transpose(0, 1).contiguous()


def _mask(emissions: Tensor) -> Tensor:
    """Return a boolean mask, since its default of bytes is converted in every frame."""
    return emissions.new_ones(emissions.shape[:2], dtype=torch.bool)


def pytorch_crf_nll(problem: Problem, device: torch.device) -> Call:
    layer, emissions = _pytorch_crf(problem, device)
    tags, mask = torch.tensor(problem.labels, device=device).T.contiguous(), _mask(emissions)
    inputs = emissions.requires_grad_(), layer.transitions

    def call() -> dict[str, Tensor]:
        loss = -layer(emissions, tags, mask)
        to_emissions, to_transitions = torch.autograd.grad(loss, inputs)
        return {
            "loss": loss.detach(),
            "to_scores": to_emissions.transpose(0, 1),
            "to_transitions": to_transitions,
        }

    return call


def pytorch_crf_viterbi(problem: Problem, device: torch.device) -> Call:
    layer, emissions = _pytorch_crf(problem, device)
    mask = _mask(emissions)
    return torch.inference_mode()(lambda: {"paths": layer.decode(emissions, mask)})


def pytorch_struct_nll(problem: Problem, device: torch.device) -> Call:
    """Use pytorch-struct's linear chain, which takes one tensor of edge scores as [to, from]."""
    from torch_struct import LinearChain

    def loss(scores: Tensor, transitions: Tensor, labels: Tensor) -> Tensor:
        edges = transitions.mT + scores[:, 1:, :, None]
        edges[:, 0] += scores[:, 0, None]
        taken = labels[:, 1:] * scores.shape[2] + labels[:, :-1]
        return LinearChain().sum(edges) - edges.flatten(2).gather(2, taken[..., None]).sum((1, 2))

    return ours.nll(problem, device, loss)


def librosa_viterbi(problem: Problem, device: torch.device) -> Call:
    """Give `librosa.sequence.viterbi` the whole batch as channels."""
    from dcrf_bench.patches.safe_librosa import librosa

    # It takes probabilities. Each row's normaliser moves to the state that the row leaves, which
    # keeps every path's rank.
    transition = np.exp(problem.transitions.astype(np.float64))
    normalisers = transition.sum(axis=1)
    scores = problem.scores.copy()
    scores[:, :-1] += np.log(normalisers)
    likelihoods = np.exp(scores - scores.max(axis=2, keepdims=True)).swapaxes(1, 2)
    # Its kernel reads the transpose, so it is faster on a column-major matrix.
    transition = np.asfortranarray(transition / normalisers[:, None])
    return lambda: {"paths": librosa.sequence.viterbi(likelihoods, transition)}


def torbi_viterbi(problem: Problem, device: torch.device) -> Call:
    """Call torbi's compiled Viterbi, which takes [to, from], without its front end."""
    try:
        from torbi import decode
    except OSError as error:  # its wheel has a library for each release of torch that it knows
        raise ImportError(f"torbi has no build for torch {torch.__version__}") from error

    scores, (batch, frames, states) = (
        torch.tensor(problem.scores, device=device),
        problem.scores.shape,
    )
    lengths = torch.full((batch,), frames, dtype=torch.int32, device=device)
    inputs = lengths, problem.matrix().T.contiguous().to(device), scores.new_zeros(states)
    threads = torch.get_num_threads()
    return lambda: {"paths": decode(scores, *inputs, num_threads=threads)}
