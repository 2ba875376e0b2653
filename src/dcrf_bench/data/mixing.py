"""Two-voice mixtures, made by adding cached spectra."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from dcrf_bench.data.cache import INACTIVE, SongFeatures
from dcrf_bench.errors import InputError
from dcrf_bench.settings.run import MixingSettings, TrainingSettings


@dataclass(frozen=True)
class Mixture:
    """A stretch of a target track, with another track of the song `sir_db` below it."""

    song: SongFeatures
    target: int
    interferer: int
    sir_db: float
    start: int = 0
    stop: int | None = None

    @property
    def classes(self) -> np.ndarray:
        """The target's pitch class in each frame, or INACTIVE."""
        pitches = self.song.pitches[self.target, self.start : self.stop]
        return np.where(pitches == INACTIVE, INACTIVE, pitches % 12)


@dataclass(frozen=True)
class Batch:
    spectra: Tensor  # (mixtures, frames, bins)
    classes: Tensor  # (mixtures, frames); INACTIVE in rests and in padding
    lengths: Tensor | None  # None when nothing is padded


def partners(song: SongFeatures, target: int) -> list[int]:
    return [track for track, voice in enumerate(song.voices) if voice != song.voices[target]]


def every_pair(song: SongFeatures, sir_db: float) -> list[Mixture]:
    """Whole tracks, in every ordered pair of different voices."""
    return [
        Mixture(song, target, interferer, sir_db)
        for target in range(len(song.names))
        for interferer in partners(song, target)
    ]


def training_epoch(
    songs: Sequence[SongFeatures],
    settings: TrainingSettings,
    frame_rate: float,
    rng: np.random.Generator,
) -> Iterator[list[Mixture]]:
    """Batches in which each track is the target, with a random partner, ratio and crop."""
    targets = [
        (song, track)
        for song in songs
        for track in range(len(song.names))
        if partners(song, track) and (song.pitches[track] != INACTIVE).any()
    ] * settings.passes_per_epoch
    if not targets:
        raise InputError("no training track has both a labelled frame and a partner")
    segment = max(1, round(settings.segment_seconds * frame_rate))
    mixtures = []
    for index in rng.permutation(len(targets)):
        song, target = targets[index]
        interferer = int(rng.choice(partners(song, target)))
        sir_db = rng.uniform(*settings.sir_db)
        start = int(rng.integers(max(0, song.pitches.shape[1] - segment) + 1))
        mixtures.append(Mixture(song, target, interferer, sir_db, start, start + segment))
    for first in range(0, len(mixtures), settings.batch_size):
        yield mixtures[first : first + settings.batch_size]


def mix(mixtures: Sequence[Mixture], settings: MixingSettings, device: torch.device) -> Batch:
    """The compressed magnitude spectra of the mixtures, and their labels."""
    labels = [torch.from_numpy(mixture.classes).long() for mixture in mixtures]
    lengths = [len(classes) for classes in labels]
    bins = mixtures[0].song.cqt.shape[-1]
    spectra = torch.zeros(len(mixtures), max(lengths), bins, device=device)
    for mixture, length, spectrum in zip(mixtures, lengths, spectra, strict=True):
        cqt = torch.from_numpy(mixture.song.cqt)[:, :, mixture.start : mixture.stop]
        gain = 10 ** (-mixture.sir_db / 20)
        # The level is that of the whole recording, also for a crop.
        overlap = mixture.song.correlation[mixture.target, mixture.interferer]
        rms = float(np.sqrt(1 + 2 * gain * overlap + gain**2))
        target, interferer = cqt[mixture.target].to(device), cqt[mixture.interferer].to(device)
        real, imaginary = target.add(interferer, alpha=gain)
        magnitude = real.square_().addcmul_(imaginary, imaginary).sqrt_()
        scale = settings.compression * settings.rms / rms
        torch.log(magnitude.mul_(scale).add_(1), out=spectrum[:length])
    classes = torch.nn.utils.rnn.pad_sequence(labels, batch_first=True, padding_value=INACTIVE)
    padded = min(lengths) < max(lengths)
    return Batch(spectra, classes.to(device), torch.tensor(lengths) if padded else None)
