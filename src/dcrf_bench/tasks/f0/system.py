"""What is asked of every model and outside tracker."""

from typing import ClassVar, NamedTuple

import numpy as np
from torch import Tensor

from dcrf_bench.training.system import System

USUAL_THRESHOLD = 0.5  # of voicing


class Segments(NamedTuple):
    audio: Tensor  # (batch, samples)
    midi: Tensor  # (batch, voices, frames), and 0 in a rest


class Lines(NamedTuple):
    """Each is (voices, frames), from the highest voice. Frame `i` is centred on `i * HOP`."""

    midi: np.ndarray  # the best guess, also in a rest
    voicing: np.ndarray  # from 0 to 1: how sure it is that the voice sounds
    confidence: np.ndarray | None = None  # the probability that it sounds at that pitch


class Tracker(System):
    # Its voicing was not learned here, so the threshold is chosen on validation.
    tunes_threshold: ClassVar[bool] = False
    # False if it gives any number of pitches in no order.
    names_voices: ClassVar[bool] = True

    @classmethod
    def check_installed(cls) -> None:
        """Raise an InputError if a package that it needs is missing."""

    def follow(self, audio: Tensor, voices: int = 1) -> Lines:
        """Takes (channels, samples) at RATE, and gives `1 + samples // HOP` frames."""
        raise NotImplementedError
