"""A hidden Markov model with a Gaussian mixture over the spectrum in each pitch state."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from dcrf_bench.tasks.louder_voice.mixing import Batch
from dcrf_bench.tasks.louder_voice.settings import RunSettings
from dcrf_bench.tasks.louder_voice.systems.hmm import PitchHmm
from dcrf_bench.temporal.chain import ChainBatch
from dcrf_bench.training import checkpoints
from dcrf_bench.training.gaussians import Gaussians, statistics_of
from dcrf_bench.training.progress import Progress, TrainingRun

LABELLED_ITERATIONS = 8
LEAST_FRAMES = 1e-3  # a Gaussian or a state that was given fewer keeps its values


class GmmHmm(PitchHmm):
    def __init__(self, settings: RunSettings) -> None:
        own = settings.gmm_hmm
        super().__init__(settings, own.acoustic_scale)
        self.gaussians = Gaussians(self.states, own.components, settings.features.bins)
        self.gaussians.log_weights.fill_(-math.log(own.components))

    def log_likelihoods(self, batch: Batch) -> Tensor:
        scores, _ = self.gaussians(batch.spectra.flatten(0, 1))
        return scores.T.unflatten(0, batch.spectra.shape[:2])

    def size(self) -> int:
        in_use = (values[self.frames > 0].numel() for values in self.gaussians.buffers())
        return sum(in_use) + self.transition_count()

    @torch.no_grad()
    def fit(self, run: TrainingRun) -> Progress:
        """Start from the labels in epoch 0. Each further one is Baum-Welch without them."""
        began, own = run.clock(), self.settings.gmm_hmm
        epochs = (np.random.default_rng([run.seed, epoch]) for epoch in range(1, own.epochs + 1))
        batches = [batch for rng in epochs for batch in run.data.epoch(rng)]
        floor = self._start_from_labels(batches, own.variance_floor)
        # A state with no labelled frame has no Gaussians to speak of, so no path may enter it.
        start = torch.zeros_like(self.frames).masked_fill(self.frames == 0, -torch.inf)
        self.log_transitions = (self.log_transitions + start).log_softmax(dim=1)
        progress, resumed = checkpoints.resume(run, self)
        if not resumed:
            progress.validate(self, run)
        began -= progress.seconds
        frames = sum(len(mixture.pitches) for batch in batches for mixture in batch.mixtures)
        sequences = [(batch.spectra, batch.lengths) for batch in batches]
        while progress.epoch < own.iterations:
            progress.epoch += 1
            self.log_transitions, likelihood = baum_welch(
                self.gaussians, self.log_transitions, start.log_softmax(0), sequences, floor
            )
            progress.validate(self, run, -likelihood / frames)
            progress.seconds = run.clock() - began
            checkpoints.save(run, self, progress)
        progress.seconds = run.clock() - began
        return progress

    def _start_from_labels(self, batches: list[Batch], floor_share: float) -> float:
        """Fit each state's mixture to its own frames, and return the variance floor."""
        frames = torch.cat([batch.spectra.flatten(0, 1) for batch in batches])
        states = torch.cat([self.states_of(batch.pitches).flatten() for batch in batches])
        floor, gaussians = (
            floor_share * frames[states >= 0].var(dim=0).mean().item(),
            self.gaussians,
        )
        by_state = {
            state: frames[states == state] for state in states[states >= 0].unique().tolist()
        }
        self.frames.zero_()
        for state, own in by_state.items():
            self.frames[state] = len(own)
            gaussians.means[state] = own[torch.randint(len(own), gaussians.log_weights.shape[1:])]
            gaussians.variances[state] = own.var(dim=0, correction=0).clamp(min=floor)
        for _ in range(LABELLED_ITERATIONS):
            statistics = gaussians.empty_statistics()
            for state, own in by_state.items():
                scores, shares = gaussians(own, slice(state, state + 1))
                statistics[state] = statistics_of(own, shares, torch.ones_like(scores))[0]
            gaussians.update(statistics, floor, LEAST_FRAMES)
        return floor


def baum_welch(
    gaussians: Gaussians,
    log_transitions: Tensor,
    log_start: Tensor,
    sequences: Sequence[tuple[Tensor, Tensor | None]],
    floor: float,
) -> tuple[Tensor, float]:
    """Update the Gaussians once, from batches with their lengths.

    Returns the new transitions, and the log-likelihood before the update. The gradients of that
    likelihood are the expected counts: of states to the scores, and of moves to the transitions.
    """
    likelihood, moves = 0.0, torch.zeros_like(log_transitions, dtype=torch.float64)
    statistics, transitions = (
        gaussians.empty_statistics(),
        log_transitions.detach().requires_grad_(),
    )
    for batch, lengths in sequences:
        scores, shares = gaussians(frames := batch.flatten(0, 1))
        with torch.enable_grad():
            by_item = scores.requires_grad_().T.unflatten(0, batch.shape[:2])
            totals = ChainBatch(by_item, transitions, lengths=lengths, start=log_start).log_total()
            occupancy, moved = torch.autograd.grad(totals.sum(), (scores, transitions))
        statistics += statistics_of(frames, shares, occupancy)
        likelihood += totals.detach().double().sum().item()
        moves += moved
    gaussians.update(statistics, floor, LEAST_FRAMES)
    left = moves.sum(dim=1, keepdim=True)
    updated = (moves / left).log().to(log_transitions.dtype)
    return updated.where(left >= LEAST_FRAMES, log_transitions), likelihood
