"""The example that the report plays: a quartet."""

import numpy as np

from dcrf_bench.audio.synthesis.instruments import BASSOON, CLARINET, SAXOPHONE, VIOLIN
from dcrf_bench.datasets.phrase import play_phrase
from dcrf_bench.results.example import SoundExample
from dcrf_bench.tasks.f0.example import lines_in
from dcrf_bench.tasks.f0.grid import HOP, RATE
from dcrf_bench.tasks.f0.system import Tracker
from dcrf_bench.tasks.task import TrainedRun


def arrays(shown: list[TrainedRun], every: list[TrainedRun]) -> dict[str, np.ndarray]:
    """None, since the report draws only what the tables hold."""
    return {}


def example() -> SoundExample:
    voices = play_phrase({"S": VIOLIN, "A": CLARINET, "T": SAXOPHONE, "B": BASSOON}, RATE)
    description = (
        "Four instruments play equally loudly, and the answer of each system's first seed is "
        "played over them as plain tones."
    )
    return SoundExample.of(
        description, np.sum([each.samples for each in voices], axis=0), voices, HOP
    )


def answer(example: SoundExample, system: Tracker, run: TrainedRun) -> np.ndarray:
    return lines_in(example, system)
