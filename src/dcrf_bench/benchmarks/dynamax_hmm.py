"""dynamax's inference is mapped over the batch, and compiled with its gradient as one function."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import torch
from dynamax.hidden_markov_model import hmm_filter, hmm_posterior_mode, hmm_smoother
from jax import Array

from dcrf_bench.benchmarks.cases import Problem
from dcrf_bench.benchmarks.ours import Call


def _over_batch(infer: Callable[..., Any], scores: Array, transitions: Array) -> Any:
    """Map over the items. It renormalises each frame, so the matrix's rows need not sum to 1."""
    return jax.vmap(infer, (None, 0 if transitions.ndim == 4 else None, 0))(
        jnp.ones(scores.shape[2]), jnp.exp(transitions), scores
    )


def _compiled(function: Callable[..., Any], device: torch.device, *arrays: np.ndarray) -> Call:
    try:
        place = jax.devices(device.type)[0]
    except RuntimeError as error:
        raise ImportError(f"this build of JAX has no {device.type} backend") from error
    inputs = jax.device_put(arrays, place)
    compiled = jax.jit(function).lower(*inputs).compile()
    return lambda: jax.block_until_ready(compiled(*inputs))


def theta(problem: Problem, device: torch.device) -> Call:
    # The compiler drops the transition counts, which hmm_smoother computes and nothing here reads.
    def smoothed(scores: Array, transitions: Array) -> Array:
        gamma = problem.gamma
        return _over_batch(hmm_smoother, scores / gamma, transitions / gamma).smoothed_probs

    def both_passes(scores: Array, transitions: Array, weights: Array) -> dict[str, Array]:
        marginals, backward = jax.vjp(smoothed, scores, transitions)
        to_scores, to_transitions = backward(weights)
        return {"theta": marginals, "to_scores": to_scores, "to_transitions": to_transitions}

    return _compiled(both_passes, device, problem.scores, problem.transitions, problem.weights)


def nll(problem: Problem, device: torch.device) -> Call:
    def loss(scores: Array, transitions: Array, labels: Array) -> Array:
        visits = jnp.take_along_axis(scores, labels[..., None], axis=2).sum()
        own = jnp.indices(transitions.shape[:-2], sparse=True)  # if each move has its matrix
        moves = transitions[(*own, labels[:, :-1], labels[:, 1:])].sum()
        return _over_batch(hmm_filter, scores, transitions).marginal_loglik.sum() - visits - moves

    def both_passes(*inputs: Array) -> dict[str, Array]:
        value, (to_scores, to_transitions) = jax.value_and_grad(loss, (0, 1))(*inputs)
        return {"loss": value, "to_scores": to_scores, "to_transitions": to_transitions}

    return _compiled(both_passes, device, problem.scores, problem.transitions, problem.labels)


def viterbi(problem: Problem, device: torch.device) -> Call:
    def decode(scores: Array, transitions: Array) -> dict[str, Array]:
        return {"paths": _over_batch(hmm_posterior_mode, scores, transitions)}

    return _compiled(decode, device, problem.scores, problem.transitions)
