"""The way from audio to lines, to be timed."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

from dcrf_bench.tasks.f0.ensemble.scoring import mixtures
from dcrf_bench.tasks.f0.ensemble.settings import EnsembleSettings, Lineup
from dcrf_bench.tasks.f0.ensemble.stems import Stems
from dcrf_bench.tasks.f0.grid import RATE
from dcrf_bench.tasks.f0.system import Tracker

SECONDS = 30


def steps(
    system: Tracker, settings: EnsembleSettings, song: Path
) -> tuple[float, Callable[[], object], Callable[[], object]]:
    """Each tracker has its own transform, so all counts as decoding."""
    clip, samples = next(mixtures([Stems.load(song)], Lineup()))
    audio = torch.from_numpy(np.resize(samples, SECONDS * RATE))[None]
    return SECONDS, lambda: None, torch.no_grad()(lambda: system.follow(audio, len(clip.midi)))
