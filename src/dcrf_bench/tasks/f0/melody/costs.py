"""The way from audio to lines, to be timed."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

from dcrf_bench.tasks.f0.grid import RATE
from dcrf_bench.tasks.f0.melody.clips import Clips
from dcrf_bench.tasks.f0.melody.settings import MelodySettings
from dcrf_bench.tasks.f0.system import Tracker

SECONDS = 30


def steps(
    system: Tracker, settings: MelodySettings, song: Path
) -> tuple[float, Callable[[], object], Callable[[], object]]:
    """Each tracker has its own transform, so all counts as decoding."""
    clips = Clips.load([song])
    joined = np.concatenate([*(lead.audio for lead in clips.leads), *clips.backings])
    audio = torch.from_numpy(np.resize(joined, SECONDS * RATE))[None]
    return SECONDS, lambda: None, torch.no_grad()(lambda: system.follow(audio))
