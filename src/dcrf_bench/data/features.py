"""From a song's recordings to its cached features."""

import math

import numpy as np

from dcrf_bench.data.cache import SongFeatures
from dcrf_bench.data.tracks import Recording, loader_of
from dcrf_bench.errors import InputError
from dcrf_bench.safe_librosa import librosa
from dcrf_bench.settings.run import LOWEST_HZ, DatasetSettings, FeatureSettings

# Stems of one song may differ in length by this much. The shorter ones end in silence.
_SLACK_SECONDS = 0.1


def compute_song(dataset: DatasetSettings, song_id: str, features: FeatureSettings) -> SongFeatures:
    """Read one song and analyse each of its tracks."""
    recordings = loader_of(dataset).read_song(dataset, song_id, features.sample_rate)
    return analyse(song_id, recordings, features)


def analyse(song_id: str, recordings: list[Recording], features: FeatureSettings) -> SongFeatures:
    """The spectra, frame labels and correlations of recordings that were played together."""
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


def spectra_of(waves: np.ndarray, features: FeatureSettings) -> np.ndarray:
    """(tracks, 2, frames, bins): the real and imaginary parts of each track's CQT."""
    spectra = (constant_q(wave, features).T for wave in waves)
    return np.array([(spectrum.real, spectrum.imag) for spectrum in spectra], dtype=np.float32)


def constant_q(wave: np.ndarray, features: FeatureSettings) -> np.ndarray:
    """The complex CQT, (bins, frames). Frame `i` is centred on sample `i * features.hop`."""
    octave = 12 * features.bins_per_semitone
    # librosa needs a signal as long as its longest FFT, which is under two of the longest filter.
    longest_filter = features.sample_rate / LOWEST_HZ / (1 - 2 ** (-1 / octave))
    size = max(len(wave), math.ceil(2 * longest_filter))
    spectrum = librosa.cqt(
        librosa.util.fix_length(wave.astype(np.float32), size=size),
        sr=features.sample_rate,
        hop_length=features.hop,
        fmin=LOWEST_HZ,
        n_bins=features.bins,
        bins_per_octave=octave,
        tuning=0.0,
    )
    return spectrum[:, : 1 + len(wave) // features.hop]


def _seconds(recording: Recording) -> float:
    return len(recording.samples) / recording.sample_rate


def check_recordings(recordings: list[Recording]) -> None:
    longest = max(recordings, key=_seconds)
    for recording in recordings:
        samples, source, seconds = recording.samples, recording.source, _seconds(recording)
        if len(samples) == 0:
            raise InputError(f"{source} is empty")
        if not np.isfinite(samples).all():
            raise InputError(f"{source} has samples that are not finite")
        if np.ptp(samples) == 0:
            raise InputError(f"{source} is silent, so it cannot be mixed at any ratio")
        if seconds < _seconds(longest) - _SLACK_SECONDS:
            raise InputError(
                f"{source} lasts {seconds:.2f} s, but {longest.source} lasts "
                f"{_seconds(longest):.2f} s: the tracks of a song must be equally long"
            )
        last_onset = recording.notes.start_seconds.max(initial=0)
        if last_onset > seconds + _SLACK_SECONDS:
            raise InputError(
                f"{source} lasts {seconds:.2f} s, but its labels have a note at {last_onset:.2f} s"
            )


def _at_unit_level(recordings: list[Recording], sample_rate: int) -> np.ndarray:
    """(tracks, samples) in float64, each track at RMS 1."""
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
