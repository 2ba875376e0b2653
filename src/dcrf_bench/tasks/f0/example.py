"""A tracker's answer to the example that a report plays."""

import numpy as np
import torch

from dcrf_bench.results.example import SoundExample
from dcrf_bench.tasks.f0.system import USUAL_THRESHOLD, Tracker


def lines_in(
    example: SoundExample, system: Tracker, threshold: float = USUAL_THRESHOLD
) -> np.ndarray:
    lines = system.follow(torch.tensor(example.mixture)[None], len(example.truth))
    return np.where(lines.voicing >= threshold, lines.midi, np.nan)
