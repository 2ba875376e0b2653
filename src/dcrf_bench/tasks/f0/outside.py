"""What other people's trackers share: they are only tested, on mono audio."""

from importlib.util import find_spec
from typing import ClassVar

import numpy as np
from torch import Tensor

from dcrf_bench.common.errors import InputError
from dcrf_bench.tasks.f0.settings import F0Settings
from dcrf_bench.tasks.f0.system import Lines, Tracker

PEAK = 0.9


class OutsideTracker(Tracker):
    learns, seeded = False, False
    tunes_threshold: ClassVar[bool] = True
    packages: ClassVar[tuple[str, ...]] = ()  # that a plain install lacks
    trained_on: ClassVar[str]  # a sentence for the report

    def __init__(self, settings: F0Settings) -> None:
        super().__init__()

    @classmethod
    def check_installed(cls) -> None:
        if missing := [name for name in cls.packages if not find_spec(name)]:
            raise InputError(
                f"model.temporal: {' and '.join(missing)} must be installed. In a checkout, `make "
                "install` does it; elsewhere, see “Other trackers” in docs/first-study.md"
            )

    def follow(self, audio: Tensor, voices: int = 1) -> Lines:
        mono = audio.mean(dim=0).cpu().numpy()
        midi, voicing = self.track(PEAK * mono / (np.abs(mono).max() + 1e-20))
        return Lines(np.atleast_2d(midi), np.atleast_2d(voicing))

    def track(self, samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The pitch and voicing of each frame."""
        raise NotImplementedError
