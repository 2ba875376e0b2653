"""From a song's recordings to its cached features."""

from pathlib import Path
from typing import Any

import numpy as np

from dcrf_bench.audio.grid import FeatureSettings, spectra_of
from dcrf_bench.common.errors import InputError
from dcrf_bench.datasets.tracks import Recording, check_recordings
from dcrf_bench.patches.safe_librosa import librosa
from dcrf_bench.tasks.louder_voice.songs import SongFeatures


def cache(song: str, tracks: list[Recording], features: dict[str, Any], path: Path) -> None:
    analyse(song, tracks, FeatureSettings(**features)).save(path)


def analyse(song_id: str, recordings: list[Recording], features: FeatureSettings) -> SongFeatures:
    """Return the spectra, labels and correlations of recordings that were played together."""
    check_recordings(recordings)
    waves = _at_unit_level(recordings, features.sample_rate)
    cqt = spectra_of(waves, features)
    frame_seconds = np.arange(cqt.shape[2]) * features.hop / features.sample_rate
    return SongFeatures(
        song=song_id,
        names=tuple(recording.name for recording in recordings),
        voices=tuple(recording.voice for recording in recordings),
        cqt=cqt,
        pitches=np.array([recording.notes.at(frame_seconds) for recording in recordings]),
        correlation=waves @ waves.T / waves.shape[1],
        waves=waves.astype(np.float32),
    )


def _at_unit_level(recordings: list[Recording], sample_rate: int) -> np.ndarray:
    """Return (tracks, samples) in float64, with each track at RMS 1."""
    resampled = [
        librosa.resample(recording.samples, orig_sr=recording.sample_rate, target_sr=sample_rate)
        for recording in recordings
    ]
    size = max(map(len, resampled))
    waves = np.array([librosa.util.fix_length(wave, size=size) for wave in resampled], np.float64)
    levels = np.sqrt(np.mean(waves**2, axis=1))
    for recording, level in zip(recordings, levels, strict=True):
        if level == 0:
            raise InputError(f"{recording.source} is silent once resampled to {sample_rate} Hz")
    return waves / levels[:, None]
