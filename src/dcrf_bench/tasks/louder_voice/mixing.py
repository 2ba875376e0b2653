"""Mixtures of a song's tracks, made by adding cached spectra."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from dcrf_bench.common.errors import InputError
from dcrf_bench.datasets.labels import INACTIVE
from dcrf_bench.tasks.louder_voice.settings import MixingSettings, TrainingSettings
from dcrf_bench.tasks.louder_voice.songs import SongFeatures


@dataclass(frozen=True)
class Mixture:
    """A stretch of a target track, with other tracks of the song at these gains."""

    song: SongFeatures
    target: int
    gains: dict[int, float]  # by track; the target's is 1
    start: int = 0
    stop: int | None = None

    @property
    def pitches(self) -> np.ndarray:
        """Return the target's MIDI pitch in each frame, or INACTIVE."""
        return self.song.pitches[self.target, self.start : self.stop]

    @property
    def classes(self) -> np.ndarray:
        return pitch_classes(self.pitches)

    @property
    def rms(self) -> float:
        """Return the level of the whole recording, also for a crop."""
        tracks, gains = [self.target, *self.gains], np.array([1, *self.gains.values()])
        return float(np.sqrt(gains @ self.song.correlation[np.ix_(tracks, tracks)] @ gains))

    def waveform(self, hop: int) -> np.ndarray:
        """Return the audio at RMS 1. Its song must have been loaded with audio."""
        assert self.song.waves is not None
        waves = self.song.waves[:, self.start * hop : self.stop and self.stop * hop - 1]
        others = sum(gain * waves[track] for track, gain in self.gains.items())
        return (waves[self.target] + others) / self.rms


@dataclass(frozen=True)
class Batch:
    spectra: Tensor  # (mixtures, frames, bins)
    classes: Tensor  # (mixtures, frames); INACTIVE in rests and in padding
    lengths: Tensor | None  # None when nothing is padded
    mixtures: Sequence[Mixture] = ()

    @property
    def pitches(self) -> Tensor:
        """Return the labels as MIDI pitches."""
        return padded([mixture.pitches for mixture in self.mixtures]).to(self.classes.device)


def pitch_classes(pitches: np.ndarray) -> np.ndarray:
    return np.where(pitches == INACTIVE, INACTIVE, pitches % 12)


def padded(labels: Sequence[np.ndarray]) -> Tensor:
    rows = [torch.from_numpy(row).long() for row in labels]
    return torch.nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=INACTIVE)


def gain_of(decibels_below: float) -> float:
    return 10 ** (-float(decibels_below) / 20)


def partners(song: SongFeatures, target: int) -> list[int]:
    return [track for track, voice in enumerate(song.voices) if voice != song.voices[target]]


def every_pair(song: SongFeatures, sir_db: float) -> list[Mixture]:
    """Mix whole tracks, in every ordered pair of different voices."""
    return [
        Mixture(song, target, {interferer: gain_of(sir_db)})
        for target in range(len(song.names))
        for interferer in partners(song, target)
    ]


def training_epoch(
    songs: Sequence[SongFeatures],
    settings: TrainingSettings,
    frame_rate: float,
    rng: np.random.Generator,
) -> Iterator[list[Mixture]]:
    """Yield batches whose tracks take turns as target, with a random partner, ratio and crop."""
    targets = [
        (song, track)
        for song in songs
        for track in range(len(song.names))
        if partners(song, track) and (song.pitches[track] != INACTIVE).any()
    ]
    if not targets:
        raise InputError("no training track has both a labelled frame and a partner")
    count = settings.segments_per_epoch or sum(len(song.names) for song in songs)
    turns = np.concatenate([rng.permutation(len(targets)) for _ in range(0, count, len(targets))])
    segment = max(1, round(settings.segment_seconds * frame_rate))
    mixtures = []
    for index in turns[:count]:
        song, target = targets[index]
        gains = {int(rng.choice(partners(song, target))): gain_of(rng.uniform(*settings.sir_db))}
        start = int(rng.integers(max(0, song.pitches.shape[1] - segment) + 1))
        mixtures.append(Mixture(song, target, gains, start, start + segment))
    for first in range(0, len(mixtures), settings.batch_size):
        yield mixtures[first : first + settings.batch_size]


def mix(mixtures: Sequence[Mixture], settings: MixingSettings, device: torch.device) -> Batch:
    """Return the compressed magnitude spectra of the mixtures, and their labels."""
    labels = [mixture.classes for mixture in mixtures]
    lengths = [len(classes) for classes in labels]
    bins = mixtures[0].song.cqt.shape[-1]
    spectra = torch.empty(len(mixtures), max(lengths), bins, device=device)
    for mixture, length, spectrum in zip(mixtures, lengths, spectra, strict=True):
        cqt = torch.from_numpy(mixture.song.cqt)[:, :, mixture.start : mixture.stop]
        summed = cqt[mixture.target].to(device)
        for track, gain in mixture.gains.items():
            summed = summed.add(cqt[track].to(device), alpha=gain)
        real, imaginary = summed
        magnitude = real.square().addcmul_(imaginary, imaginary).sqrt_()
        scale = settings.compression * settings.rms / mixture.rms
        torch.log(magnitude.mul_(scale).add_(1), out=spectrum[:length])
        spectrum[length:] = 0
    uneven = min(lengths) < max(lengths)
    classes = padded(labels).to(device)
    return Batch(spectra, classes, torch.tensor(lengths) if uneven else None, mixtures)


def target_is_upper(batch: Batch) -> Tensor:
    """Tell whether each target's mean pitch is above the others'. This reads the labels."""
    return torch.tensor(list(map(_is_upper, batch.mixtures)), device=batch.classes.device)


def interferer_classes(batch: Batch) -> Tensor:
    """Return the labels of each mixture's first interferer."""
    lines = [m.song.pitches[next(iter(m.gains)), m.start : m.stop] for m in batch.mixtures]
    return padded([pitch_classes(line) for line in lines]).to(batch.classes.device)


def _is_upper(mixture: Mixture) -> bool:
    def height(tracks: list[int]) -> float:
        pitches = mixture.song.pitches[tracks]
        return float(np.mean(pitches[pitches != INACTIVE])) if (pitches != INACTIVE).any() else 0

    return height([mixture.target]) >= height(list(mixture.gains))
