"""The training and validation clips, on their way to a device."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch

from dcrf_bench.common.errors import InputError
from dcrf_bench.tasks.f0.batches import Part, in_batches
from dcrf_bench.tasks.f0.melody.clips import Clips
from dcrf_bench.tasks.f0.melody.remixing import Remixer
from dcrf_bench.tasks.f0.melody.scoring import overall_accuracy, threshold_for, validation_mixtures
from dcrf_bench.tasks.f0.melody.settings import MelodySettings
from dcrf_bench.tasks.f0.scores import hear
from dcrf_bench.tasks.f0.system import Segments, Tracker


class MelodyData:
    def __init__(
        self, settings: MelodySettings, train: Clips, validation: Clips, device: torch.device
    ) -> None:
        self.train, self.validation = train.leads, validation
        self.training, self.device = settings.training, device
        self.remixer = Remixer(train, settings.training, settings.augmentation)
        self.segments = self.training.segments_per_epoch or len(train.leads + train.backings)

    def epoch(self, rng: np.random.Generator) -> Iterator[Segments]:
        def draw(count: int) -> list[Part]:
            return [self.remixer.segment(rng) for _ in range(count)]

        return in_batches(draw, self.segments, self.training.batch_size, self.device)

    def validate(self, system: Tracker) -> float:
        clips = validation_mixtures(self.validation, self.training.validation_sir_db)
        heard = hear(system, clips, self.device)
        return overall_accuracy(heard, threshold_for(system, heard))


def load(
    settings: MelodySettings, train: list[Path], validation: list[Path], device: torch.device
) -> MelodyData:
    return MelodyData(
        settings, with_leads(train, "train"), with_leads(validation, "validation"), device
    )


def with_leads(paths: list[Path], split: str) -> Clips:
    if not (clips := Clips.load(paths)).leads:
        raise InputError(f"split.{split} has only backing. List songs with a lead there")
    return clips
