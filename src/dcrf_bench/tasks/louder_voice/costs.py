"""The two steps from audio to pitch classes, to be timed."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from dcrf_bench.audio.grid import spectra_of
from dcrf_bench.tasks.louder_voice.mixing import Mixture, every_pair
from dcrf_bench.tasks.louder_voice.scoring import predictions
from dcrf_bench.tasks.louder_voice.settings import RunSettings
from dcrf_bench.tasks.louder_voice.songs import SongFeatures
from dcrf_bench.tasks.louder_voice.system import PitchClassSystem

CPU = torch.device("cpu")


def steps(
    system: PitchClassSystem, settings: RunSettings, path: Path
) -> tuple[float, Callable[[], None], Callable[[], None]]:
    song = SongFeatures.load(path, audio=True)
    pair = every_pair(song, settings.training.validation_sir_db)[0]
    waves = pair.waveform(settings.features.hop)[None]
    cqt = spectra_of(waves, settings.features)
    recording = replace(song, cqt=cqt, correlation=np.ones((1, 1)), waves=waves)

    def transform() -> None:
        if not settings.system.needs_audio:
            spectra_of(waves, settings.features)

    def decode() -> None:
        predictions(system.predict, [Mixture(recording, 0, {})], settings.mixing, CPU)

    return waves.shape[1] / settings.features.sample_rate, transform, decode
