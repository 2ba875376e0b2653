"""Training on segments that are mixed anew for each step."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from dcrf_bench.tasks.f0.settings import RemixLoopSettings
from dcrf_bench.training.progress import TrainingData

Segment = tuple[np.ndarray, np.ndarray, np.ndarray]  # one item of each field of `Segments`


class Segments(NamedTuple):
    audio: np.ndarray  # float32 (batch, samples)
    midi: np.ndarray  # float32 (batch, voices, frames), and 0 in a rest
    onsets: np.ndarray  # like `midi`: 1 where a note starts, and NaN if that is not known


class RemixedData(TrainingData):
    made_ahead = True

    def __init__(self, training: RemixLoopSettings, tracks: int) -> None:
        segments, size = training.segments_per_epoch or tracks, training.batch_size
        self.batch_sizes = [min(size, left) for left in range(segments, 0, -size)]

    @abstractmethod
    def draw(self, count: int, random: np.random.Generator) -> list[Segment]:
        """Mix the segments of one batch."""

    @property
    def steps_per_epoch(self) -> int:
        return len(self.batch_sizes)

    def epoch(self, rng: np.random.Generator) -> Iterator[Segments]:
        for size in self.batch_sizes:
            parts = zip(*self.draw(size, rng), strict=True)
            yield Segments(*(np.array(each, np.float32) for each in parts))
