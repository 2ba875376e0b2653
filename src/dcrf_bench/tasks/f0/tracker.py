"""What is asked of every model and outside tracker."""

from typing import NamedTuple

import numpy as np
from torch import Tensor

from dcrf_bench.training.system import System

USUAL_THRESHOLD = 0.5  # of voicing
PEAK = 0.9  # of the audio that an outside tracker is given


class PitchTracks(NamedTuple):
    """Each is (voices, frames), from the highest voice. Frame `i` is centred on `i * HOP`."""

    midi: np.ndarray  # the best guess, also in a rest
    voicing: np.ndarray  # from 0 to 1: how sure it is that the voice sounds
    confidence: np.ndarray | None = None  # the probability that it sounds at that pitch
    onsets: np.ndarray | None = None  # the probability that a note starts
    notes: np.ndarray | None = None  # (notes, 3), if it makes them itself: start, end and pitch

    def sounding(self, threshold: float, rest: float) -> np.ndarray:
        """Return the pitches, with `rest` where the voicing is below the threshold."""
        return np.where(self.voicing >= threshold, self.midi, rest)


class Tracker(System):
    gives = "hertz"
    tunes_threshold = False  # True if its voicing was not learned here, and so is set on validation
    names_voices = True  # False if it gives any number of pitches in no order
    leads: tuple[str, ...] = ("any",)  # the kinds of lead that it has an answer for
    lead = "any"  # a test condition or `predict` may choose another

    def predict(self, audio: Tensor, voices: int = 1) -> PitchTracks:
        """Take (channels, samples) at RATE, and give `1 + samples // HOP` frames."""
        raise NotImplementedError


class OutsideTracker(Tracker):
    """Someone else's tracker, which is only tested, on mono audio."""

    tunes_threshold = True

    def predict(self, audio: Tensor, voices: int = 1) -> PitchTracks:
        midi, voicing = self.track(self.mono(audio))
        return PitchTracks(np.atleast_2d(midi), np.atleast_2d(voicing))

    @staticmethod
    def mono(audio: Tensor) -> np.ndarray:
        samples = audio.mean(dim=0).cpu().numpy()
        return PEAK * samples / (np.abs(samples).max() + 1e-20)

    def track(self, samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the pitch and the voicing of each frame."""
        raise NotImplementedError
