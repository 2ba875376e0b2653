"""This module runs the functions of `protocol.Backend` as jobs for the kernels.

Results do not depend on the number of threads: items never mix in a sweep, and the sum over frames
for the transitions is split by the size of the problem alone.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor

from dcrf_bench.crf.chain import Chain
from dcrf_bench.crf.cpu import frames, small, sweeps, threads, walk
from dcrf_bench.crf.cpu.compiling import Array
from dcrf_bench.crf.cpu.memory import fresh
from dcrf_bench.crf.cpu.plan import STATE_COST, DensePlan, ValuedPlan, WorkPlan
from dcrf_bench.crf.cpu.rows import INF
from dcrf_bench.crf.cpu.slot_plan import SlotPlan
from dcrf_bench.crf.protocol import Direction, MoveValues
from dcrf_bench.crf.regimes import Rescaling, scale_of

SHORTCUTS = {
    "soft_score": small.nll,
    "soft_score_backward": small.nll_backward,
    "viterbi": small.viterbi,
}
_NO_DRAWS = np.zeros((0, 0, 0))


def _plan(chain: Chain) -> WorkPlan:
    return DensePlan(chain) if chain.dense else SlotPlan(chain)


def sweep(chain: Chain, directions: Sequence[Direction]) -> tuple[list[Tensor], Tensor]:
    plan, messages = _plan(chain), [fresh(chain.scores) for _ in directions]
    # Each product is tried until it proves too narrow. The log domain never gives up.
    for regime in plan.regimes():
        depth = regime.reach / plan.rate if regime else INF
        jobs, totals = [], np.zeros((len(directions), plan.items))
        for direction, out, sums in zip(directions, messages, totals, strict=True):
            if (key := (direction, regime)) not in chain.prepared:
                reverse = direction is Direction.REVERSE
                chain.prepared[key] = plan.courses(
                    reverse, len(directions), plan.steps(reverse, regime)
                )
            for own, course in chain.prepared[key]:
                arrays = plan.rows(), out.numpy()[own], sums[own]
                jobs.append(partial(sweeps.sweep, *course, plan.rate, depth, *arrays))
        threads.run(jobs, plan.threads)
        if not np.isnan(totals).any():
            break
    return messages, torch.from_numpy(totals[0])


def marginals(chain: Chain, before: Tensor, after: Tensor, spare: Tensor | None = None) -> Tensor:
    plan, jobs, theta = _plan(chain), [], fresh(chain.scores) if spare is None else spare
    forward, reverse, out = before.numpy(), after.numpy(), theta.numpy()
    for own, batch in plan.shares(together=1):
        inputs = batch, forward[own], reverse[own], plan.rate, plan.floor
        jobs.append(partial(frames.marginals, *inputs, plan.rows(), out[own]))
    threads.run(jobs, plan.threads)
    return theta


def marginals_backward(
    chain: Chain, before: Tensor, after: Tensor, theta: Tensor, grad: Tensor, scale: float
) -> tuple[Tensor, Tensor]:
    gain = min(scale / chain.gamma, torch.finfo(theta.dtype).max)
    return _covariances(_plan(chain), before, after, theta, grad, 1 / scale, gain)


def covariances(
    chain: Chain, before: Tensor, after: Tensor, theta: Tensor, grad: Tensor, moves: MoveValues
) -> tuple[Tensor, Tensor]:
    if (regime := _product_regime(chain, before, after)) is None:
        slots = SlotPlan(chain, moves.values, moves.gains)
        return _covariances(slots, before, after, theta, grad, 1.0, 1.0, moves.means)
    plan = ValuedPlan(chain, regime, moves.values, moves.gains, beside=scale_of(grad))
    numbers = 1 / plan.scale, plan.scale, moves.means / plan.scale
    to_scores, to_transitions = _covariances(plan, before, after, theta, grad, *numbers)
    # A product over pairs cannot hold each move's own value, so that is counted apart.
    own = plan.values * transition_counts(chain, before, theta, moves.gains, 1.0)
    return to_scores, to_transitions.add_(own)


def _product_regime(chain: Chain, *messages: Tensor) -> Rescaling | None:
    """Return the fastest products that are exact on all of a matrix's sweeps, if any are."""
    if not chain.dense:
        return None
    found = [regime for regime in map(DensePlan(chain).regime_of, messages) if regime]
    return max(found, key=lambda regime: regime.reach) if len(found) == len(messages) else None


def _covariances(
    plan: WorkPlan,
    before: Tensor,
    after: Tensor,
    theta: Tensor,
    grad: Tensor,
    unit: float,
    gain: float,
    means: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    jobs, past, future = [], fresh(theta), fresh(theta)
    shares, incoming, tangents = theta.numpy(), grad.numpy(), (past.numpy(), future.numpy())
    forward, backward = plan.regime_of(before), plan.regime_of(after)
    for reverse, regime, messages, out in (
        (False, forward, before.numpy(), tangents[0]),
        (True, backward, after.numpy(), tangents[1]),
    ):
        for own, course in plan.courses(reverse, 2, plan.steps(reverse, regime)):
            inputs = messages[own], shares[own], incoming[own], unit
            jobs.append(partial(sweeps.tangent_sweep, *course, plan.rows(2), *inputs, out[own]))
    threads.run(jobs, plan.threads)
    jobs.clear()

    if means is not None:  # the tangents are centred, and so must the moves' own values be
        future -= means[..., None]
    arguments = before.numpy(), shares, incoming, *tangents, unit, gain, plan.floor
    return past, plan.pair_sums(forward, gain, frames.gradients, *arguments)


def transition_counts(
    chain: Chain, before: Tensor, theta: Tensor, weights: Tensor, scale: float
) -> Tensor:
    plan = _plan(chain)
    rows = (weights.numpy()[:, None] / scale).repeat(plan.states, axis=1).astype(plan.dtype)
    arguments = before.numpy(), theta.numpy(), rows
    return plan.pair_sums(plan.regime_of(before), scale, frames.counts, *arguments)


def move_means(chain: Chain, before: Tensor, theta: Tensor, values: Tensor | None) -> Tensor:
    ones = theta.new_ones(len(theta))
    if (regime := _product_regime(chain, before)) is None:
        return SlotPlan(chain, values, None if values is None else ones).move_means(before, theta)
    if values is None:
        plan = ValuedPlan(chain, regime, chain.transitions, ones, 2 * regime.reach / chain.rate)
    else:
        plan = ValuedPlan(chain, regime, values, ones, beside=0.0)
    return plan.move_means(before, theta, entropy=values is None)


def viterbi(chain: Chain) -> tuple[Tensor, Tensor]:
    plan, paths = _plan(chain), np.zeros((1, *chain.peaks.shape), np.int64)
    before, totals = _best_sweep(plan)
    _walk_back(plan, before, paths, plan.whole.lengths[None], _NO_DRAWS)
    return torch.from_numpy(paths[0]), totals


def best_sweep(chain: Chain) -> tuple[Tensor, Tensor]:
    return _best_sweep(_plan(chain))


def _best_sweep(plan: WorkPlan) -> tuple[Tensor, Tensor]:
    chain, before = plan.chain, fresh(plan.chain.scores)
    if "hard" not in chain.prepared:
        chain.prepared["hard"] = plan.courses(False, 1, plan.hard_steps())
    out, totals = before.numpy(), np.zeros(plan.items)
    jobs = [
        partial(sweeps.sweep, *course, INF, INF, plan.rows(), out[own], totals[own])
        for own, course in chain.prepared["hard"]
    ]
    threads.run(jobs, plan.threads)
    return before, torch.from_numpy(totals)


def walk_back(
    chain: Chain, before: Tensor, paths: Tensor, free: Tensor, draws: Tensor | None
) -> None:
    numbers = _NO_DRAWS if draws is None else draws.numpy()
    _walk_back(_plan(chain), before, paths.numpy(), free.numpy(), numbers)


def _walk_back(plan: WorkPlan, before: Tensor, paths: Array, free: Array, draws: Array) -> None:
    chain = plan.chain
    if "incoming" not in chain.prepared:
        chain.prepared["incoming"] = walk.Incoming.of(chain)
    inputs = chain.prepared["incoming"], before.numpy(), free, draws, plan.rate
    workers = threads.at_most(threads.worth(paths.size * plan.states * STATE_COST))
    jobs = [
        partial(walk.walk_back, plan.whole, own.start, own.stop, *inputs, plan.rows(3), paths)
        for own in threads.split(plan.items, workers)
    ]
    threads.run(jobs, workers)
