"""A trained tracker's scores on the validation clips, and on the test clips in each condition."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

import torch

from dcrf_bench.tasks.f0.melody.batches import with_leads
from dcrf_bench.tasks.f0.melody.scoring import (
    measures,
    mixtures,
    threshold_for,
    validation_mixtures,
)
from dcrf_bench.tasks.f0.melody.settings import MelodySettings
from dcrf_bench.tasks.f0.scores import Finding, frames_of, hear, score_of
from dcrf_bench.tasks.f0.system import Tracker
from dcrf_bench.tasks.task import Evaluation


def evaluate(
    system: Tracker,
    settings: MelodySettings,
    validation: list[Path],
    tests: Mapping[str, list[Path]],
    device: torch.device,
) -> Evaluation:
    """A threshold that is tuned is chosen for each condition, on the validation clips in it."""
    held_out = with_leads(validation, "validation")
    test_clips = cache(lambda *paths: with_leads(list(paths), "test"))
    heard = hear(system, validation_mixtures(held_out, settings.training.validation_sir_db), device)
    found = [Finding("validation", "validation", heard, usual := threshold_for(system, heard))]
    for name, paths in tests.items():
        way = settings.evaluation.conditions[name]
        if heard := hear(system, mixtures(test_clips(*paths), way), device):
            alike = hear(system, mixtures(held_out, way), device) if system.tunes_threshold else []
            threshold = threshold_for(system, alike) if alike else usual
            found.append(Finding("test", name, heard, threshold))
    return Evaluation([score_of(each, measures) for each in found], frames_of(found))
