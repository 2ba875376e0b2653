"""This module runs the functions of `protocol.Backend` as loops over frames."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from dcrf_bench.crf import regimes
from dcrf_bench.crf.chain import Chain, widest_float
from dcrf_bench.crf.moves import into
from dcrf_bench.crf.portable.steps import LogDomain, Rescaled, less_maximum, soft_maximum, softmax
from dcrf_bench.crf.protocol import Direction, MoveValues


class _DirectedChain:
    """This is a chain as one direction meets it: items start at frame 0, and padding comes last."""

    def __init__(self, chain: Chain, direction: Direction, moves: MoveValues | None = None) -> None:
        self.chain, self.reverse = chain, direction is Direction.REVERSE
        self.dtype = widest_float(chain.scores.device)
        self.scores = self.orient(chain.scores.to(self.dtype) - chain.peaks[..., None])
        rescaling = None if moves else regimes.choose(chain, narrowest=torch.float64)
        self.step: Rescaled | LogDomain
        if rescaling and rescaling.dtype == self.dtype:
            transitions = chain.transitions.T if self.reverse else chain.transitions
            self.step = Rescaled(transitions.to(self.dtype), chain.rate, rescaling)
        else:
            self.step = LogDomain(chain, self.reverse, self.dtype, moves)

    def orient(self, tensor: Tensor) -> Tensor:
        """Clear the padding and put the frames in this direction's order, or back again."""
        tensor = tensor.to(self.dtype).masked_fill(self.chain.padding[..., None], 0)
        if not self.reverse:
            return tensor
        frame = torch.arange(tensor.shape[1], device=tensor.device)
        order = torch.where(self.chain.padding, frame, self.chain.lengths[:, None] - 1 - frame)
        return tensor.take_along_dim(order[..., None], dim=1)

    def beliefs(self, messages: Tensor) -> Tensor:
        return less_maximum(self.scores + self.orient(messages), dim=2)

    def messages(self) -> tuple[Tensor, Tensor]:
        messages = _messages(self.scores, self.step.advance)
        arrivals = self.scores + messages
        frame_is_last = _last_frames(self.chain)
        shifts = torch.where(
            frame_is_last, soft_maximum(arrivals, self.chain.rate, dim=2), arrivals.amax(2)
        )
        return self.orient(messages), shifts.masked_fill(self.chain.padding, 0).sum(1)

    def tangents(self, messages: Tensor, theta: Tensor, grad: Tensor) -> Tensor:
        beliefs, theta = self.beliefs(messages), self.orient(theta)
        tangents = self.orient(grad)
        for frame in range(tangents.shape[1]):
            if frame > 0:
                tangents[:, frame] += self.step.average(
                    frame - 1, beliefs[:, frame - 1], tangents[:, frame - 1]
                )
            tangents[:, frame] = _centred(tangents[:, frame], theta[:, frame])
        return self.orient(tangents)

    def pair_sums(self, before: Tensor, theta: Tensor, left: Tensor, right: Tensor) -> Tensor:
        beliefs, theta = self.beliefs(before), self.orient(theta)
        return self.step.pair_sums(beliefs[:, :-1], theta[:, 1:], left[:, :-1], right[:, 1:])


def sweep(chain: Chain, directions: Sequence[Direction]) -> tuple[list[Tensor], Tensor]:
    results = [_DirectedChain(chain, direction).messages() for direction in directions]
    return [messages.to(chain.scores.dtype) for messages, _ in results], results[0][1]


def marginals(chain: Chain, before: Tensor, after: Tensor, spare: Tensor | None = None) -> Tensor:
    directed = _DirectedChain(chain, Direction.FORWARD)
    theta = softmax(directed.scores + before + after, chain.rate, dim=2)
    return _result(directed.orient(theta), chain)


def marginals_backward(
    chain: Chain, before: Tensor, after: Tensor, theta: Tensor, grad: Tensor, scale: float
) -> tuple[Tensor, Tensor]:
    found = _covariances(chain, before, after, theta, grad.to(widest_float(grad.device)) / scale)
    to_scores, to_transitions = (_result(each * scale / chain.gamma, chain) for each in found)
    return to_scores, to_transitions


def covariances(
    chain: Chain, before: Tensor, after: Tensor, theta: Tensor, grad: Tensor, moves: MoveValues
) -> tuple[Tensor, Tensor]:
    to_scores, to_transitions = _covariances(chain, before, after, theta, grad, moves)
    return _result(to_scores, chain), _result(to_transitions, chain)


def _covariances(
    chain: Chain,
    before: Tensor,
    after: Tensor,
    theta: Tensor,
    grad: Tensor,
    moves: MoveValues | None = None,
) -> tuple[Tensor, Tensor]:
    forward, reverse = (_DirectedChain(chain, direction, moves) for direction in Direction)
    grad = forward.orient(grad)
    past, future = forward.tangents(before, theta, grad), reverse.tangents(after, theta, grad)
    right = future - moves.means[..., None] if moves else future
    return theta * _centred(past + future - grad, theta), forward.pair_sums(
        before, theta, past, right
    )


def move_means(chain: Chain, before: Tensor, theta: Tensor, values: Tensor | None) -> Tensor:
    directed, ones = _DirectedChain(chain, Direction.FORWARD), theta.new_ones(len(theta))
    moves = None if values is None else MoveValues(values, ones, ones)
    step, beliefs = LogDomain(chain, False, directed.dtype, moves), directed.beliefs(before)
    means = theta.new_zeros(theta.shape[:2])
    for tick, belief in enumerate(beliefs[:, :-1].unbind(1)):
        found = (
            step.average(tick, belief, torch.zeros_like(belief))
            if moves
            else step.entropy(tick, belief)
        )
        means[:, tick + 1] = (theta[:, tick + 1] * found).sum(1)
    return means.masked_fill_(chain.padding, 0)


def transition_counts(
    chain: Chain, before: Tensor, theta: Tensor, weights: Tensor, scale: float
) -> Tensor:
    directed = _DirectedChain(chain, Direction.FORWARD)
    right = (weights.to(directed.dtype) / scale)[:, None, None].expand_as(theta)
    return _result(directed.pair_sums(before, theta, torch.zeros_like(right), right) * scale, chain)


def viterbi(chain: Chain) -> tuple[Tensor, Tensor]:
    before, totals = best_sweep(chain)
    paths = torch.zeros_like(chain.padding, dtype=torch.int64)
    walk_back(chain, before, paths[None], chain.lengths[None], None)
    return paths, totals


def best_sweep(chain: Chain) -> tuple[Tensor, Tensor]:
    scores = _centred_scores(chain)
    before = _messages(scores, LogDomain(chain, False, scores.dtype).best)
    shifts = (scores + before).amax(2).masked_fill(chain.padding, 0)
    return before, shifts.sum(1, dtype=widest_float(scores.device))


def walk_back(
    chain: Chain, before: Tensor, paths: Tensor, free: Tensor, draws: Tensor | None
) -> None:
    beliefs, frames = less_maximum(_centred_scores(chain) + before, dim=2), paths.shape[2]
    for frame in reversed(range(frames)):
        options = beliefs[:, frame]
        if frame + 1 < frames:
            onward = into(chain, paths.new_tensor(frame), paths[..., frame + 1, None]).squeeze(2)
            options = options + onward.masked_fill(chain.padding[:, frame + 1, None], 0)
        if draws is None:
            states = options.argmax(-1)
        else:
            below = softmax(options.to(draws.dtype), chain.rate, dim=-1).cumsum(-1)
            states = (below < (1 - draws[..., frame, None]) * below[..., -1:]).sum(-1)
        paths[..., frame] = torch.where(frame < free, states, paths[..., frame])


def _messages(scores: Tensor, advance: Callable[[int, Tensor], Tensor]) -> Tensor:
    messages = torch.zeros_like(scores)
    for tick in range(messages.shape[1] - 1):
        messages[:, tick + 1] = advance(tick, less_maximum(scores[:, tick] + messages[:, tick], 1))
    return messages


def _centred_scores(chain: Chain) -> Tensor:
    return (chain.scores - chain.peaks[..., None]).masked_fill(chain.padding[..., None], 0)


def _last_frames(chain: Chain) -> Tensor:
    frame = torch.arange(chain.scores.shape[1], device=chain.scores.device)
    return frame == chain.lengths[:, None] - 1


def _centred(values: Tensor, theta: Tensor) -> Tensor:
    return values - (theta * values).sum(-1, keepdim=True)


def _result(values: Tensor, chain: Chain) -> Tensor:
    return regimes.as_result(values, chain.scores.dtype)
