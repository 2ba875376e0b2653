"""A hidden Markov model with a Gaussian mixture over the spectrum in each pitch state."""

from typing import Annotated, ClassVar

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from dcrf_bench.settings.fields import Count, Positive, Settings, Whole
from dcrf_bench.tasks.louder_voice.baselines.baum_welch import iterate
from dcrf_bench.tasks.louder_voice.baselines.gaussians import Gaussians, moments_of
from dcrf_bench.tasks.louder_voice.baselines.hmm import PitchHmm
from dcrf_bench.tasks.louder_voice.mixing import Batch
from dcrf_bench.tasks.louder_voice.settings import RunSettings
from dcrf_bench.training import checkpoints
from dcrf_bench.training.progress import Progress, TrainingRun

LABELLED_ITERATIONS = 8


class GmmSettings(Settings):
    components: Annotated[Count, Field(le=256)] = 4
    """Gaussians in each pitch state."""
    variance_floor: Positive = 0.1
    """The least variance, as a share of the mean variance of a bin in the training mixtures."""
    acoustic_scale: Positive = 0.1
    """Log-likelihoods are multiplied by this for decoding."""
    epochs: Count = 16
    """The training mixtures are those of this many epochs."""
    iterations: Annotated[Whole, Field(ge=0)] = 4
    """Baum-Welch iterations after the start from labels. The best validated one is kept."""


class GmmHmm(PitchHmm):
    sections: ClassVar = {"gmm_hmm": GmmSettings}

    def __init__(self, settings: RunSettings) -> None:
        own = settings.section(GmmSettings)
        super().__init__(settings.features, own.acoustic_scale)
        self.own, self.gaussians = (
            own,
            Gaussians(self.states, own.components, settings.features.bins),
        )

    def log_likelihoods(self, batch: Batch) -> Tensor:
        return self.gaussians(batch.spectra).logsumexp(dim=-1)

    def size(self) -> int:
        in_use = (values[self.frames > 0].numel() for values in self.gaussians.buffers())
        return sum(in_use) + self.transition_count()

    @torch.no_grad()
    def fit(self, run: TrainingRun) -> Progress:
        """Epoch 0 is a start from the labels. Each further one is Baum-Welch without them."""
        began, own = run.clock(), self.own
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
            self.log_transitions, likelihood = iterate(
                self.gaussians, self.log_transitions, start.log_softmax(0), sequences, floor
            )
            progress.validate(self, run, -likelihood / frames)
            progress.seconds = run.clock() - began
            checkpoints.save(run, self, progress)
        progress.seconds = run.clock() - began
        return progress

    def _start_from_labels(self, batches: list[Batch], floor_share: float) -> float:
        """Fit each state's mixture to its own frames. Returns the variance floor."""
        frames = torch.cat([batch.spectra.flatten(0, 1) for batch in batches])
        states = torch.cat([self.states_of(batch.pitches).flatten() for batch in batches])
        floor = floor_share * frames[states >= 0].var(dim=0).mean().item()
        gaussians = self.gaussians
        for state in range(self.states):
            own, row = frames[states == state], slice(state, state + 1)
            self.frames[state] = len(own)
            if len(own):
                gaussians.means[state] = own[torch.randint(len(own), gaussians.weights.shape[1:])]
                gaussians.variances[state] = own.var(dim=0, correction=0).clamp(min=floor)
                for _ in range(LABELLED_ITERATIONS):
                    shares = gaussians(own, row).softmax(dim=-1)
                    gaussians.update(moments_of(own, shares), floor, row)
        return floor
