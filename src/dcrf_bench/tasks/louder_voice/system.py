"""What this task asks of every model and baseline."""

from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor, nn

from dcrf_bench.audio.grid import LOWEST_PITCH, FeatureSettings
from dcrf_bench.datasets.labels import INACTIVE
from dcrf_bench.tasks.louder_voice.mixing import Batch, Mixture, padded
from dcrf_bench.tasks.louder_voice.settings import RunSettings
from dcrf_bench.tasks.louder_voice.songs import SongFeatures
from dcrf_bench.training.system import System

if TYPE_CHECKING:
    from dcrf_bench.temporal.chain import ChainBatch

MADE_UP_TUNE = (57, 62)  # A3 and D4, for half of a made-up batch each
REFERENCE_OCTAVE = 100 / 36  # above C1; only sets the scale of `power_of`


class PitchClassSystem(System):
    """Such a system names a pitch class in each frame.

    By default it gives log-probabilities (batch, frames, 12), and answers with their maximum.
    """

    gives = "pitch classes"
    settings: RunSettings

    @property
    def has_chain(self) -> bool:
        return self.settings.system.has_chain

    @property
    def has_decoder(self) -> bool:
        """Tell whether its answer is other than the likeliest class of each frame."""
        return type(self).predict is not PitchClassSystem.predict

    @property
    def state_classes(self) -> Tensor:
        """Return the pitch class of each state of its chain or temporal module."""
        raise NotImplementedError

    def chain(self, batch: Batch) -> "ChainBatch":
        """Return the batch as a chain, if the system has one."""
        raise NotImplementedError

    def log_probabilities(self, batch: Batch) -> Tensor:
        return self(batch.spectra, batch.lengths)

    def predict(self, batch: Batch) -> Tensor:
        """Return the pitch classes, as (batch, frames). A tie goes to the lowest."""
        return self.log_probabilities(batch).argmax(dim=-1)

    def made_up_batch(self, frames: int) -> Batch:
        """Return random spectra, the sound of MADE_UP_TUNE, and labels within the bins."""
        features = self.settings.features
        pitches = np.full(frames, LOWEST_PITCH + features.bins // features.bins_per_semitone // 2)
        pitches[frames // 2 :] += 1
        pitches[frames // 3 : frames // 2] = INACTIVE
        later = np.arange((frames - 1) * features.hop) >= frames // 2 * features.hop
        hz = 440 * 2 ** ((np.take(MADE_UP_TUNE, later.astype(int)) - 69) / 12)
        phase = 2 * np.pi * np.cumsum(hz) / features.sample_rate
        wave = np.sum([np.sin(partial * phase) / partial for partial in (1, 2, 3)], axis=0)
        song = SongFeatures("", ("",), ("",), np.empty(0), pitches[None], np.eye(1), wave[None])
        mixtures = [Mixture(song, 0, {})] * 2
        classes = padded([each.classes for each in mixtures])
        return Batch(torch.rand(2, frames, features.bins), classes, None, mixtures)


def cross_entropy(log_probabilities: Tensor, labels: Tensor) -> Tensor:
    """Return the mean over the active frames, and 0 if there are none."""
    total = nn.functional.nll_loss(
        log_probabilities.flatten(0, 1), labels.flatten(), ignore_index=INACTIVE, reduction="sum"
    )
    return total / (labels != INACTIVE).sum().clamp(min=1)


def power_of(spectra: Tensor, features: FeatureSettings) -> Tensor:
    """Undo the compression, and the CQT's giving a low tone more than a high one of equal power."""
    octaves = torch.arange(features.bins, device=spectra.device) / (12 * features.bins_per_semitone)
    return (spectra.exp() - 1).square_().mul_(2 ** (octaves - REFERENCE_OCTAVE))
