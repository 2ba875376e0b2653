"""The example that the report plays: a quartet."""

import numpy as np
import torch

from dcrf_bench.audio.synthesis.instruments import BASSOON, CLARINET, SAXOPHONE, VIOLIN
from dcrf_bench.datasets.phrase import play_phrase
from dcrf_bench.results.example import SoundExample
from dcrf_bench.tasks.f0.grid import HOP, RATE
from dcrf_bench.tasks.f0.tracker import USUAL_THRESHOLD, Tracker
from dcrf_bench.tasks.task import TrainedRun


def arrays(shown: list[TrainedRun], every: list[TrainedRun]) -> dict[str, np.ndarray]:
    """Return none, since the report draws only what the tables hold."""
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
    tracks = system.predict(torch.tensor(example.mixture)[None], len(example.truth))
    return tracks.sounding(USUAL_THRESHOLD, np.nan)
