"""A model of the paper's task on a recording: a pitch class every 20 ms, with no octave.

Such a model knows one tuning, one level and no rest. The shipped melody model finds the tuning,
and says where a quiet voice still sounds, or lies above the spectrum.
"""

import numpy as np
import pandas as pd
import torch

from dcrf_bench.audio.grid import LOWEST_PITCH, spectra_of
from dcrf_bench.crf import soft_viterbi
from dcrf_bench.datasets.labels import INACTIVE
from dcrf_bench.prediction.choosing import Chosen
from dcrf_bench.prediction.files import Outputs, ending
from dcrf_bench.prediction.following import follow
from dcrf_bench.prediction.formats import as_csv
from dcrf_bench.prediction.shipped import shipped_model
from dcrf_bench.prediction.silence import has_a_tone, local_level, powers, sounding
from dcrf_bench.prediction.sound import Sound, as_mono
from dcrf_bench.prediction.tables import class_columns
from dcrf_bench.prediction.tuning import semitones_sharp, tuning_of
from dcrf_bench.tasks.f0.grid import FRAME_RATE
from dcrf_bench.tasks.louder_voice.mixing import Batch, Mixture, mix
from dcrf_bench.tasks.louder_voice.songs import SongFeatures
from dcrf_bench.tasks.louder_voice.system import PitchClassSystem

PICTURE_COLUMNS = 3000


def name_classes(
    sound: Sound, chosen: Chosen, tuning: float | None, outputs: Outputs
) -> pd.DataFrame:
    features, (lead,) = chosen.settings.features, follow(sound, shipped_model("melody"), 1).midi
    tuning = tuning or tuning_of(lead[None])
    sharp, times = semitones_sharp(tuning), np.arange(len(lead)) / FRAME_RATE
    every = 1 + int(times[-1] * features.frame_rate / PICTURE_COLUMNS)
    classes, confidence, audible, spectra = _decode(sound, chosen, sharp, every)
    frames = np.rint(times * features.frame_rate).astype(int).clip(max=len(classes) - 1)
    too_high = lead - sharp > LOWEST_PITCH + features.bins / features.bins_per_semitone - 0.5
    heard = (sounding(audible, features)[frames] | np.isfinite(lead)) & ~too_high
    named = class_columns(
        np.where(heard, classes[frames], np.nan), confidence[frames].astype(float)
    )
    table = pd.DataFrame({"time": times} | named)
    table.attrs = {"run": chosen.run, "tuning": tuning}
    if outputs.answer:
        outputs.answer.write(as_csv(table))
    if outputs.picture:
        from dcrf_bench.prediction.classes_picture import draw_recording

        title, kind = f"{sound.name} ({chosen.run})", ending(outputs.picture)[1:]
        outputs.picture.write(draw_recording(table, spectra, features, title, kind))
    return table


@torch.no_grad()
def _decode(sound: Sound, chosen: Chosen, sharp: float, every: int) -> list[np.ndarray]:
    """Each frame's class, confidence and audible power; and the spectra of every so many."""
    features, pieces = chosen.settings.features, []
    for audio, kept, first in sound.windows(features.sample_rate, features.hop):
        whole, audible = np.sum([powers(channel, features) for channel in audio], axis=0)
        level = local_level(whole, audio.shape[1], features)
        batch = _batch((audio - audio.mean(axis=1, keepdims=True)) / level, chosen, sharp)
        found, probability = (values[kept].numpy() for values in _answer(chosen.system, batch))
        spectra = batch.spectra[0, kept].numpy()
        classes, thinned = (
            np.where(has_a_tone(spectra), found, np.nan),
            spectra[-first % every :: every],
        )
        pieces.append((classes, probability.clip(max=1), audible[kept], thinned.copy()))
    return [np.concatenate(parts) for parts in zip(*pieces, strict=True)]


def _batch(audio: np.ndarray, chosen: Chosen, sharp: float) -> Batch:
    """The channels' powers are added, since their samples could cancel."""
    features = chosen.settings.features
    magnitudes = np.sqrt(np.square(spectra_of(audio, features, sharp)).sum(axis=(0, 1)))
    cqt, samples = np.array([[magnitudes, 0 * magnitudes]]), as_mono(audio)
    unlabelled = np.full((1, cqt.shape[2]), INACTIVE, np.int16)
    song = SongFeatures("", ("",), ("",), cqt, unlabelled, np.ones((1, 1)), samples[None])
    return mix([Mixture(song, 0, {})], chosen.settings.mixing, torch.device("cpu"))


def _answer(system: PitchClassSystem, batch: Batch) -> tuple[torch.Tensor, torch.Tensor]:
    """The system's own decision in each frame, and the probability that it gives that class."""
    if not system.has_decoder:
        probability, classes = system.log_probabilities(batch)[0].exp().max(dim=-1)
        return classes, probability
    classes = system.predict(batch)[0]
    if not system.has_chain:
        return classes, system.log_probabilities(batch)[0].exp().gather(1, classes[:, None])[:, 0]
    chain = system.chain(batch)
    marginals = soft_viterbi(chain.scores, chain.transitions, chain.gamma)[0]
    return classes, (marginals * (chain.classes == classes[:, None])).sum(dim=-1)
