"""SwiftF0, through its own package."""

from functools import cached_property
from typing import Any

import numpy as np

from dcrf_bench.datasets.labels import hz_to_midi
from dcrf_bench.tasks.f0.grid import FRAME_RATE, HOP, RATE
from dcrf_bench.tasks.f0.outside import OutsideTracker


class SwiftTracker(OutsideTracker):
    packages = ("swift_f0",)
    trained_on = (
        "SwiftF0 0.3.0 was trained on MDB-stem-synth, NSynth and three corpora of speech, with "
        "noise, music and rooms added."
    )

    @cached_property
    def detector(self) -> Any:
        from swift_f0 import SwiftF0

        return SwiftF0(threads=1, spin=False)

    def size(self) -> int:
        return 14_386  # as its makers state it; their file also holds the Fourier transforms

    def track(self, samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Its frames are 16 ms apart. Pitch is interpolated, except across a leap."""
        found = self.detector.detect(samples, RATE)
        times, midi = np.arange(1 + len(samples) // HOP) / FRAME_RATE, hz_to_midi(found.pitch_hz)
        places = np.interp(times, found.timestamps, np.arange(len(midi)))
        between = np.interp(times, found.timestamps, midi)
        nearest = midi[np.rint(places).astype(int)]
        voicing = np.interp(times, found.timestamps, found.confidence)
        return np.where(np.abs(between - nearest) < 1, between, nearest), voicing
