"""A trained tracker's scores on the validation clips, and on the test clips in each condition."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

import numpy as np
import torch

from dcrf_bench.tasks.f0.answer_row import AnswerFiles
from dcrf_bench.tasks.f0.measures import melody
from dcrf_bench.tasks.f0.melody.clips import Clips
from dcrf_bench.tasks.f0.melody.scoring import (
    mixtures,
    threshold_for,
    validation_mixtures,
    with_leads,
)
from dcrf_bench.tasks.f0.melody.settings import MelodySettings
from dcrf_bench.tasks.f0.scores import (
    Clip,
    Mixtures,
    Tested,
    evaluation_of,
    note_measures,
    predict,
    timed_prediction,
)
from dcrf_bench.tasks.f0.tracker import PitchTracks, Tracker
from dcrf_bench.tasks.task import Evaluation, TimedSteps


def measures(clip: Clip, tracks: PitchTracks, threshold: float) -> dict[str, float]:
    return melody(clip.midi, tracks.midi, tracks.voicing >= threshold) | note_measures(
        clip, tracks, threshold
    )


def evaluate(
    system: Tracker,
    settings: MelodySettings,
    validation: list[Path],
    tests: Mapping[str, list[Path]],
    device: torch.device,
) -> Evaluation:
    """Choose a threshold that is tuned for each condition, on the validation clips in it."""
    test_clips = cache(lambda *paths: with_leads(paths, "test"))

    def mixtures_in(name: str) -> Mixtures:
        return mixtures(test_clips(*tests[name]), settings.evaluation.conditions[name])

    if isinstance(system, AnswerFiles):
        return system.evaluate(settings.evaluation.answers, mixtures_in, measures)
    held_out = with_leads(validation, "validation")
    found = predict(
        system, validation_mixtures(held_out, settings.training.validation_sir_db), device
    )
    tested = [Tested("validation", "validation", found, usual := threshold_for(system, found))]
    for name in tests:
        condition = settings.evaluation.conditions[name]
        system.decoder, system.lead = condition.decoder, condition.lead
        if found := predict(system, mixtures_in(name), device):
            alike = predict(
                system, mixtures(held_out, condition) if system.tunes_threshold else [], device
            )
            tested.append(
                Tested("test", name, found, threshold_for(system, alike) if alike else usual)
            )
    return evaluation_of(tested, measures)


def timed_steps(system: Tracker, settings: MelodySettings, song: Path) -> TimedSteps:
    clips = Clips.load([song])
    joined = np.concatenate([*(lead.audio for lead in clips.leads), *clips.backings])
    return timed_prediction(system, joined, voices=1)
