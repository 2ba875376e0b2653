"""librosa's pYIN."""

from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from dcrf_bench.datasets.labels import hz_to_midi
from dcrf_bench.settings.fields import Positive, Settings
from dcrf_bench.tasks.f0.grid import HOP, RATE
from dcrf_bench.tasks.f0.melody.settings import MelodySettings
from dcrf_bench.tasks.f0.outside import OutsideTracker

BETA_WEIGHT = 20  # the sum of the two parameters of librosa's default prior, (2, 18)


class YinSettings(Settings):
    lowest_hz: Annotated[Positive, Field(ge=35, le=200)] = 75.0
    """`pyin`: the lowest pitch that it considers."""
    highest_hz: Annotated[Positive, Field(ge=400, le=4200)] = 900.0
    """The highest."""
    threshold: Annotated[Positive, Field(lt=1)] = 0.1
    """The mean of the beta distribution over YIN's thresholds."""


class PyinTracker(OutsideTracker):
    sections: ClassVar = {"pyin": YinSettings}
    trained_on = "pYIN is not trained."

    def __init__(self, settings: MelodySettings) -> None:
        super().__init__(settings)
        self.settings = settings.section(YinSettings)

    def track(self, samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        # Here, since every job loads this file for its settings, also on a node without librosa.
        from dcrf_bench.patches.safe_librosa import librosa

        threshold = self.settings.threshold
        hz, voiced, probability = librosa.pyin(
            samples,
            fmin=self.settings.lowest_hz,
            fmax=self.settings.highest_hz,
            sr=RATE,
            frame_length=1024,
            hop_length=HOP,
            beta_parameters=BETA_WEIGHT * np.array([threshold, 1 - threshold]),
            resolution=0.25,
            fill_na=None,
        )
        # A threshold of 0.5 gives its own decision, and others move it by its probability.
        return hz_to_midi(hz), (voiced + probability) / 2
