"""A model of the paper's task on a recording: a pitch class every 20 ms, with no octave.

Such a model knows one tuning, one level and no rest. The shipped melody model finds the tuning,
and says where a quiet voice still sounds, or lies above the spectrum.
"""

import numpy as np
import pandas as pd
import scipy.ndimage
import scipy.signal
import torch

from dcrf_bench.audio.grid import LOWEST_PITCH, FeatureSettings, spectra_of
from dcrf_bench.datasets.labels import INACTIVE
from dcrf_bench.prediction.choosing import Chosen, shipped_model
from dcrf_bench.prediction.following import follow
from dcrf_bench.prediction.outputs import Outputs
from dcrf_bench.prediction.sound import PICTURE_FRAMES, Sound, as_mono
from dcrf_bench.prediction.tables import class_columns
from dcrf_bench.tasks.f0.grid import FRAME_RATE
from dcrf_bench.tasks.f0.notes import semitones_sharp, tuning_of
from dcrf_bench.tasks.louder_voice.mixing import Batch, Mixture, mix
from dcrf_bench.tasks.louder_voice.songs import SongFeatures
from dcrf_bench.tasks.louder_voice.system import PitchClassSystem

QUIET_DB = 35  # below the level of the sounding frames
FLOOR_DB = 60  # below the loudest frame
RUMBLE_HZ = 120  # below this, hum and a room's rumble count for little
CLICK_SECONDS = 0.08
LEAST_PEAK = 6.0  # over the median bin; hiss alone stays under this
LEVEL_SECONDS = 5


def predict_classes(
    sound: Sound, chosen: Chosen, tuning: float | None, outputs: Outputs
) -> pd.DataFrame:
    """Return a row for each frame, and write the outputs."""
    features = chosen.settings.features
    (lead,) = follow(sound, shipped_model("melody").system, 1).midi
    tuning = tuning or tuning_of(lead[None])
    sharp, times = semitones_sharp(tuning), np.arange(len(lead)) / FRAME_RATE
    every = 1 + int(times[-1] * features.frame_rate / PICTURE_FRAMES)
    classes, confidence, audible, spectra = _decode(sound, chosen, sharp, every)
    frames = np.rint(times * features.frame_rate).astype(int).clip(max=len(classes) - 1)
    too_high = lead - sharp > LOWEST_PITCH + features.bins / features.bins_per_semitone - 0.5
    named = (_sounding(audible, features)[frames] | np.isfinite(lead)) & ~too_high
    columns = class_columns(np.where(named, classes[frames], np.nan), confidence[frames])
    table = pd.DataFrame({"time": times} | columns)
    table.attrs = {"run": chosen.name, "tuning": tuning}
    outputs.write(sound, table)
    if outputs.picture:
        from dcrf_bench.prediction.pictures import draw_classes

        draw_classes(outputs.picture, f"{sound.name} ({chosen.name})", table, spectra, features)
    return table


@torch.no_grad()
def _decode(sound: Sound, chosen: Chosen, sharp: float, every: int) -> list[np.ndarray]:
    """Return each frame's class, confidence and audible power, and one spectrum in `every`."""
    features, pieces = chosen.settings.features, []
    for audio, kept, first in sound.windows(features.sample_rate, features.hop):
        whole, audible = np.sum([_powers(channel, features) for channel in audio], axis=0)
        level = _local_level(whole, audio.shape[1], features)
        batch = _batch((audio - audio.mean(axis=1, keepdims=True)) / level, chosen, sharp)
        found, probability = (values[kept].numpy() for values in _answer(chosen.system, batch))
        spectra = batch.spectra[0, kept].numpy()
        peak, median = np.expm1([spectra.max(axis=1), np.median(spectra, axis=1)])
        classes = np.where(peak > LEAST_PEAK * median, found, np.nan)
        thinned = spectra[-first % every :: every].copy()
        pieces.append((classes, probability.clip(max=1).astype(float), audible[kept], thinned))
    return [np.concatenate(parts) for parts in zip(*pieces, strict=True)]


def _batch(audio: np.ndarray, chosen: Chosen, sharp: float) -> Batch:
    """Return a batch of one. The channels' powers are added, since samples could cancel."""
    features = chosen.settings.features
    magnitudes = np.sqrt(np.square(spectra_of(audio, features, sharp)).sum(axis=(0, 1)))
    cqt, samples = np.array([[magnitudes, 0 * magnitudes]]), as_mono(audio)
    unlabelled = np.full((1, cqt.shape[2]), INACTIVE, np.int16)
    song = SongFeatures("", ("",), ("",), cqt, unlabelled, np.ones((1, 1)), samples[None])
    return mix([Mixture(song, 0, {})], chosen.settings.mixing, torch.device("cpu"))


def _answer(system: PitchClassSystem, batch: Batch) -> tuple[torch.Tensor, torch.Tensor]:
    """Return the system's decision in each frame, and the probability that it gives that class."""
    if not system.has_decoder:
        probability, classes = system.log_probabilities(batch)[0].exp().max(dim=-1)
        return classes, probability
    classes = system.predict(batch)[0]
    if not system.has_chain:
        return classes, system.log_probabilities(batch)[0].exp().gather(1, classes[:, None])[:, 0]
    marginals = system.chain(batch).marginals()[0]
    return classes, (marginals * (system.state_classes == classes[:, None])).sum(dim=-1)


def _local_level(power: np.ndarray, samples: int, features: FeatureSettings) -> np.ndarray:
    """Return for each sample the RMS of the frames around it that are not silent."""
    steady, size = _steady(power, features), round(LEVEL_SECONDS * features.frame_rate)
    loud = steady > scipy.ndimage.maximum_filter1d(steady, size) * 10 ** (-QUIET_DB / 10)
    total, count = (
        np.convolve(each, np.hanning(size))[size // 2 :][: len(power)]
        for each in (steady * loud, loud)
    )
    level = np.sqrt(np.where(count > 0, total, 1) / np.where(count > 0, count, 1))
    frames = np.arange(samples) / features.hop
    return np.interp(frames, np.arange(len(level)), level).astype(np.float32)


def _sounding(audible: np.ndarray, features: FeatureSettings) -> np.ndarray:
    """Tell which frames of a whole recording lie near enough to its level."""
    steady = _steady(audible, features)
    loud = steady[steady >= steady.max() * 10 ** (-FLOOR_DB / 10)]
    return (audible > loud.mean() * 10 ** (-QUIET_DB / 10)) & steady.any()


def _powers(wave: np.ndarray, features: FeatureSettings) -> np.ndarray:
    """Return the power of each frame with and without rumble, as (2, frames)."""
    hop, count = features.hop, 1 + len(wave) // features.hop
    samples = wave.take(np.arange(count * hop) - hop // 2, mode="clip").astype(float)
    high_pass = scipy.signal.butter(2, RUMBLE_HZ, "high", output="sos", fs=features.sample_rate)
    audible = scipy.signal.sosfilt(high_pass, samples - samples[0])
    return np.reshape([samples, audible], (2, count, hop)).var(axis=2)


def _steady(power: np.ndarray, features: FeatureSettings) -> np.ndarray:
    """Return a running median, which a clap or a click does not move."""
    return scipy.ndimage.median_filter(power, 1 + 2 * round(CLICK_SECONDS * features.frame_rate))
