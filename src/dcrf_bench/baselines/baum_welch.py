"""Fitting the GMM-HMM: a start from the labels, then Baum-Welch without them."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from dcrf_bench.baselines.gaussians import LEAST_OCCUPANCY, Gaussians, Moments, moments_of
from dcrf_bench.baselines.gmm_hmm import GmmHmm
from dcrf_bench.crf import soft_score
from dcrf_bench.data.mixing import Batch, mix, training_epoch
from dcrf_bench.training.progress import Lesson, Progress

LABELLED_ITERATIONS = 8


@torch.no_grad()
def fit(system: GmmHmm, lesson: Lesson) -> Progress:
    """Epoch 0 of the curve is the start, and each further epoch is one iteration."""
    began, settings = lesson.clock(), lesson.settings
    own, rate = settings.gmm_hmm, settings.features.frame_rate
    batches = [
        mix(mixtures, settings.mixing, lesson.device)
        for epoch in range(1, own.epochs + 1)
        for mixtures in training_epoch(
            lesson.train, settings.training, rate, np.random.default_rng([lesson.seed, epoch])
        )
    ]
    floor = _start_from_labels(system, batches, own.variance_floor)
    # A state with no labelled frame has no Gaussians to speak of, so no path may enter it.
    start = torch.zeros_like(system.frames).masked_fill(system.frames == 0, -torch.inf)
    system.log_transitions = (system.log_transitions + start).log_softmax(dim=1)
    progress = Progress()
    progress.validate(system, lesson)
    frames = sum(len(mixture.pitches) for batch in batches for mixture in batch.mixtures)
    sequences = [(batch.spectra, batch.lengths) for batch in batches]
    while progress.epoch < own.iterations:
        progress.epoch += 1
        system.log_transitions, likelihood = iterate(
            system.gaussians, system.log_transitions, start.log_softmax(0), sequences, floor
        )
        progress.validate(system, lesson, -likelihood / frames)
    progress.seconds = lesson.clock() - began
    return progress


def iterate(
    gaussians: Gaussians,
    log_transitions: Tensor,
    log_start: Tensor,
    sequences: Sequence[tuple[Tensor, Tensor | None]],
    floor: float,
) -> tuple[Tensor, float]:
    """One Baum-Welch iteration over batches with their lengths. It updates the Gaussians.

    Returns the new transitions, and the log-likelihood before the update. The gradients of that
    likelihood are the expected counts: of states to the scores, and of moves to the transitions.
    """
    likelihood, moves = 0.0, torch.zeros_like(log_transitions, dtype=torch.float64)
    moments: Moments | None = None
    transitions = log_transitions.detach().requires_grad_()
    for frames, lengths in sequences:
        components = gaussians(frames)
        scores = components.logsumexp(dim=-1).requires_grad_()
        with torch.enable_grad():
            totals = soft_score(scores, transitions, lengths=lengths, start=log_start)
            visits, moved = torch.autograd.grad(totals.sum(), (scores, transitions))
        shares = visits[..., None] * components.softmax(dim=-1)
        found = moments_of(frames.flatten(0, 1), shares.flatten(0, 1))
        moments = found if moments is None else moments.plus(found)
        likelihood += totals.detach().double().sum().item()
        moves += moved
    assert moments is not None
    gaussians.update(moments, floor)
    left = moves.sum(dim=1, keepdim=True)
    updated = (moves / left).log().to(log_transitions.dtype)
    return updated.where(left >= LEAST_OCCUPANCY, log_transitions), likelihood


def _start_from_labels(system: GmmHmm, batches: list[Batch], floor_share: float) -> float:
    """Fit each state's mixture to its own frames. Returns the variance floor."""
    frames = torch.cat([batch.spectra.flatten(0, 1) for batch in batches])
    states = torch.cat([system.states_of(batch.pitches).flatten() for batch in batches])
    floor = floor_share * frames[states >= 0].var(dim=0).mean().item()
    gaussians = system.gaussians
    for state in range(system.states):
        own, row = frames[states == state], slice(state, state + 1)
        system.frames[state] = len(own)
        if len(own):
            gaussians.means[state] = own[torch.randint(len(own), gaussians.weights.shape[1:])]
            gaussians.variances[state] = own.var(dim=0, correction=0).clamp(min=floor)
            for _ in range(LABELLED_ITERATIONS):
                shares = gaussians(own, row).softmax(dim=-1)
                gaussians.update(moments_of(own, shares), floor, row)
    return floor
