"""Held notes, cut from a singer's recordings and moved to any pitch."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import soxr
from numpy.random import Generator

from dcrf_bench.audio.synthesis.sampler import LABEL_SECONDS, Tone

_SHORTEST, _FADE = 30, 3  # of a cut, and of the fade between two, in labels
_WIDEST = 1.3  # semitones within a cut


class _Cut(NamedTuple):
    audio: np.ndarray
    midi: np.ndarray
    pitch: float


class Singer:
    """Sings held notes as a `sampler.Player`, with the singer's own vibrato and drift."""

    def __init__(self, recordings: Iterable[Tone], rate: int) -> None:
        self.step = round(LABEL_SECONDS * rate)
        self.cuts = [cut for each in recordings for cut in self._held(each)]
        self.pitches = np.array([cut.pitch for cut in self.cuts])

    def __call__(self, pitch: int, seconds: float, rate: int, random: Generator) -> Tone:
        labels, step = round(seconds / LABEL_SECONDS) + 1, round(LABEL_SECONDS * rate)
        audio, midi, at = np.zeros(labels * step), np.zeros(labels), 0
        while at < labels:
            cut = self.cuts[
                np.argmin(np.abs(self.pitches - pitch) + random.exponential(12, len(self.cuts)))
            ]
            speed = 2 ** ((pitch - cut.pitch) / 12)
            moved = soxr.resample(cut.audio / cut.audio.std(), speed * self.step, step, "MQ")
            rise = np.arange(len(moved)) / (_FADE * step)
            moved *= np.sqrt(np.minimum(rise, rise[::-1]).clip(max=1))
            audio[at * step :][: len(moved)] += moved[: len(audio) - at * step]
            places = speed * np.arange(min(len(moved) // step, labels - at))
            sung = np.interp(places, np.arange(len(cut.midi)), cut.midi) + pitch - cut.pitch
            midi[at : at + len(sung)] = sung
            at += max(1, len(moved) // step - _FADE)
        return Tone(audio, midi)

    def _held(self, recording: Tone) -> Iterable[_Cut]:
        midi, first = recording.midi, 0
        low = high = midi[0]
        for stop, pitch in enumerate([*midi.tolist(), -np.inf]):
            low, high = min(low, pitch), max(high, pitch)
            if high - low > _WIDEST:
                audio, sung = (
                    recording.audio[first * self.step : stop * self.step],
                    midi[first:stop],
                )
                if len(sung) >= _SHORTEST and sung[0] > 0 and audio.any():
                    yield _Cut(audio, sung, float(np.median(sung)))
                first, low, high = stop, pitch, pitch
