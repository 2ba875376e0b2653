"""The training and validation songs."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import torch

from dcrf_bench.tasks.f0.batches import in_batches
from dcrf_bench.tasks.f0.ensemble.remixing import StemRemixer
from dcrf_bench.tasks.f0.ensemble.scoring import measures, mixtures
from dcrf_bench.tasks.f0.ensemble.settings import EnsembleSettings, Lineup
from dcrf_bench.tasks.f0.ensemble.stems import Stems
from dcrf_bench.tasks.f0.scores import Finding, hear, score_of
from dcrf_bench.tasks.f0.system import Segments, Tracker


class EnsembleData:
    def __init__(
        self,
        settings: EnsembleSettings,
        train: list[Stems],
        validation: list[Stems],
        device: torch.device,
    ) -> None:
        self.train, self.validation, self.device = train, validation, device
        self.remixer, self.batch_size = StemRemixer(train, settings), settings.training.batch_size
        tracks = sum(len(song.names) for song in train)
        self.segments = settings.training.segments_per_epoch or tracks

    def epoch(self, rng: np.random.Generator) -> Iterator[Segments]:
        draw = partial(self.remixer.batch, random=rng)
        return in_batches(draw, self.segments, self.batch_size, self.device)

    def validate(self, system: Tracker) -> float:
        heard = hear(system, mixtures(self.validation, Lineup()), self.device)
        return score_of(Finding("", "", heard), partial(measures, named=False))["f_measure"]


def load(
    settings: EnsembleSettings, train: list[Path], validation: list[Path], device: torch.device
) -> EnsembleData:
    return EnsembleData(settings, [*map(Stems.load, train)], [*map(Stems.load, validation)], device)
