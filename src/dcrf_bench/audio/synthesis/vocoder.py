"""Any person's syllables, sung to any line of pitches by the WORLD vocoder."""

from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import scipy.ndimage
from numpy.random import Generator

from dcrf_bench.audio.synthesis.sampler import LABEL_SECONDS, Tone
from dcrf_bench.patches.safe_pyworld import pyworld

_SHORTEST, _LONGEST = 8, 60  # of a syllable's voiced part, in labels
_CONSONANT = 9  # the most labels before it that belong to it
_MILLISECONDS = 1000 * LABEL_SECONDS


class _Syllable(NamedTuple):
    """Holds log spectra and aperiodicities, as (2, labels, bins)."""

    consonant: np.ndarray
    vowel: np.ndarray


class Vocalist:
    def __init__(self, recordings: Iterable[np.ndarray], rate: int) -> None:
        self.world, self.rate = pyworld(), rate
        self.syllables = [each for audio in recordings for each in self._cut(audio.astype(float))]

    def _cut(self, audio: np.ndarray) -> Iterable[_Syllable]:
        hz, time = self.world.dio(audio, self.rate, frame_period=_MILLISECONDS)
        hz = self.world.stonemask(audio, hz, time, self.rate)
        power = self.world.cheaptrick(audio, hz, time, self.rate)
        frames = np.array([np.log(power), self.world.d4c(audio, hz, time, self.rate)], np.float32)
        level = power.sum(axis=1)
        voiced = (hz > 0) & (frames[1, :, 8] < 0.5) & (level > np.quantile(level, 0.9) / 60)
        for start, stop in np.flatnonzero(np.diff(voiced, prepend=0, append=0)).reshape(-1, 2):
            for first in range(start, stop - _SHORTEST + 1, _LONGEST):
                before = frames[:, max(0, first - _CONSONANT * (first == start)) : first]
                yield _Syllable(before, frames[:, first : min(stop, first + _LONGEST)])

    def sing(self, midi: np.ndarray, starts: np.ndarray, random: Generator) -> Tone:
        """Sing a line that has 0 in its rests, with a new syllable at each of these labels.

        A consonant takes its time from the syllable before, so the line comes back with more rests.
        """
        midi, bins = midi.copy(), self.syllables[0].vowel.shape[-1]
        frames = np.zeros((2, len(midi), bins)) + np.array([-30, 1])[:, None, None]
        edges = np.flatnonzero(np.diff(midi > 0, prepend=0, append=0))
        last, evenness = 0, random.uniform(0.3, 0.8)
        for first, stop in pairwise(np.union1d(edges, starts[starts < len(midi)])):
            if not midi[first]:
                continue
            consonant, vowel = self.syllables[random.integers(len(self.syllables))]
            level = np.log(np.exp(vowel[0]).sum(axis=1))
            # The loud middle is what a singer holds.
            held = np.cumsum(np.exp((level - level.max()) / 2))
            places = np.interp(np.linspace(0, held[-1], stop - first), held, range(len(held)))
            gain = random.normal(0, 0.6) - level.max()
            frames[:, first:stop] = vowel[:, np.rint(places).astype(int)]
            lift = evenness * (level.max() - np.interp(places, range(len(level)), level))
            frames[0, first:stop] += gain + lift[:, None]
            length = min(consonant.shape[1], (first - last) // 3) * (random.random() < 0.5)
            if length := int(length * random.uniform(0.4, 1)):
                frames[:, first - length : first] = consonant[:, -length:]
                frames[0, first - length : first] += gain
                midi[first - length : first] = 0
            last = first
        return Tone(self._voiced(midi, frames, random), midi)

    def _voiced(self, midi: np.ndarray, frames: np.ndarray, random: Generator) -> np.ndarray:
        """Give the frames another throat, brightness and breathiness, and sound them."""
        bins = np.arange(frames.shape[-1])
        warped = np.rint(bins * random.uniform(0.82, 1.15)).astype(int).clip(max=bins[-1])
        power, noise = np.exp(frames[0][:, warped]), frames[1][:, warped]
        brighter = (1 + bins / (0.08 * len(bins))) ** random.uniform(-0.7, 1.8)
        power = scipy.ndimage.uniform_filter1d(power * brighter, 3, axis=0).clip(min=1e-14)
        noise = noise.clip(1e-4, 1) ** random.uniform(0.4, 1.6)
        hz = 440 * 2 ** ((midi + random.normal(0, 0.04, len(midi)) - 69) / 12) * (midi > 0)
        arrays = (np.ascontiguousarray(each) for each in (hz, power, noise))
        return self.world.synthesize(*arrays, self.rate, _MILLISECONDS).astype(np.float32)
