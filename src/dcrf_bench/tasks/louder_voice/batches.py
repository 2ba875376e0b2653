"""The mixtures that a run is trained and validated on."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from dcrf_bench.common.errors import InputError
from dcrf_bench.datasets.labels import INACTIVE
from dcrf_bench.tasks.louder_voice.mixing import (
    Batch,
    Mixture,
    every_pair,
    gain_of,
    mix,
    training_epoch,
)
from dcrf_bench.tasks.louder_voice.settings import AugmentationSettings, MixingSettings, RunSettings
from dcrf_bench.tasks.louder_voice.songs import SongFeatures
from dcrf_bench.tasks.louder_voice.system import PitchClassSystem
from dcrf_bench.tasks.task import SongFiles
from dcrf_bench.training.progress import TrainingData

MIXTURES_PER_BATCH = 4


class Mixtures(TrainingData):
    def __init__(
        self,
        settings: RunSettings,
        songs: Sequence[SongFeatures],
        validation: Sequence[SongFeatures],
        device: torch.device,
        copies: Sequence[Sequence[SongFeatures]] = (),
    ) -> None:
        self.settings, self.songs, self.validation, self.device = (
            settings,
            songs,
            validation,
            device,
        )
        self.copies = {of_a_song[0].song: of_a_song for of_a_song in copies}
        # With the copies, so that counted pitches include the shifted ones.
        self.train = [copy for of_a_song in copies for copy in of_a_song] or songs

    def epoch(self, rng: np.random.Generator) -> Iterator[Batch]:
        settings, rate = self.settings, self.settings.features.frame_rate
        # The voices, ratios and places are drawn first, so augmentation changes none of them.
        for mixtures in list(training_epoch(self.songs, settings.training, rate, rng)):
            augmented = [self._augmented(mixture, rng) for mixture in mixtures]
            yield mix(augmented, settings.mixing, self.device)

    def _augmented(self, mixture: Mixture, rng: np.random.Generator) -> Mixture:
        copies = self.copies.get(mixture.song.song)
        return augment(mixture, copies, self.settings.augmentation, rng) if copies else mixture

    def validate(self, system: PitchClassSystem) -> float:
        sir_db, mixing = self.settings.training.validation_sir_db, self.settings.mixing
        return pair_accuracy(system, self.validation, sir_db, mixing, self.device)


def load(settings: RunSettings, songs: SongFiles, device: torch.device) -> Mixtures:
    def read(paths: Sequence[Path], played: bool = True) -> list[SongFeatures]:
        return [SongFeatures.load(path, played and settings.system.needs_audio) for path in paths]

    copies = [read(paths) for paths in zip(*songs.copies, strict=True)]
    originals = read(songs.train, played=settings.system.learns and not copies)
    return Mixtures(settings, originals, read(songs.validation), device, copies)


def augment(
    mixture: Mixture,
    copies: Sequence[SongFeatures],
    settings: AugmentationSettings,
    rng: np.random.Generator,
) -> Mixture:
    """Return the same voices at the same place, in one of the copies of its song."""
    assert mixture.stop is not None
    song, frames = copies[int(rng.integers(len(copies)))], mixture.stop - mixture.start
    # A shifted copy is shorter or longer.
    before, after = (max(0, each.pitches.shape[1] - frames) for each in (mixture.song, song))
    start = round(mixture.start * after / max(before, 1))
    gains = dict(mixture.gains)
    for track, share in enumerate(settings.backgrounds.values(), len(mixture.song.names)):
        if rng.random() < share:
            gains[track] = gain_of(rng.uniform(*settings.background_db))
    return Mixture(song, mixture.target, gains, start, start + frames)


@torch.no_grad()
def predictions(
    decode: Callable[[Batch], Tensor],
    mixtures: Sequence[Mixture],
    mixing: MixingSettings,
    device: torch.device,
) -> list[np.ndarray]:
    """Return the pitch class that `decode` gives each frame of each mixture."""
    rows = []
    for first in range(0, len(mixtures), MIXTURES_PER_BATCH):
        batch = mix(mixtures[first : first + MIXTURES_PER_BATCH], mixing, device)
        for mixture, row in zip(batch.mixtures, decode(batch).cpu().numpy(), strict=True):
            rows.append(row[: len(mixture.pitches)].astype(np.int8))
    return rows


def pooled_accuracy(mixtures: Sequence[Mixture], predicted: Sequence[np.ndarray]) -> float:
    """Pool over frames, so that a target that is never active has no weight."""
    truth = np.concatenate([mixture.classes for mixture in mixtures])
    active = truth != INACTIVE
    if not active.any():
        songs = ", ".join(sorted({mixture.song.song for mixture in mixtures}))
        raise InputError(f"accuracy is undefined: no pair has an active target frame ({songs})")
    return float((np.concatenate(predicted) == truth)[active].mean())


def pair_accuracy(
    system: PitchClassSystem,
    songs: Sequence[SongFeatures],
    sir_db: float,
    mixing: MixingSettings,
    device: torch.device,
) -> float:
    """Score whole tracks, in every ordered pair of different voices."""
    system.eval()
    mixtures = [mixture for song in songs for mixture in every_pair(song, sir_db)]
    return pooled_accuracy(mixtures, predictions(system.predict, mixtures, mixing, device))
