"""A trained tracker's scores on the validation clips, and on the test clips in each condition."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

import numpy as np
import torch

from dcrf_bench.tasks.f0.melody.clips import Clips
from dcrf_bench.tasks.f0.melody.scoring import (
    mixtures,
    overall_accuracy,
    threshold_for,
    validation_mixtures,
    with_leads,
)
from dcrf_bench.tasks.f0.melody.settings import MelodySettings
from dcrf_bench.tasks.f0.scores import (
    TOLERANCE,
    Tested,
    evaluation_of,
    predict,
    share,
    timed_prediction,
)
from dcrf_bench.tasks.f0.tracker import PitchTracks, Tracker
from dcrf_bench.tasks.task import Evaluation, TimedSteps


def measures(midi: np.ndarray, tracks: PitchTracks, threshold: float) -> dict[str, float]:
    """Return the measures of mir_eval's melody task for one clip's frames."""
    sung, voiced, error = midi > 0, tracks.voicing >= threshold, tracks.midi - midi
    # A guess of 0 is no pitch, although it lies whole octaves below every C.
    same_chroma = (np.abs((error + 6) % 12 - 6) < TOLERANCE) & (tracks.midi > 0)
    return {
        "overall_accuracy": overall_accuracy(midi, tracks, threshold),
        "raw_pitch_accuracy": share(np.abs(error[sung]) < TOLERANCE),
        "raw_chroma_accuracy": share(same_chroma[sung]),
        "voicing_recall": share(voiced[sung]),
        "voicing_false_alarm": share(voiced[~sung]),
    }


def evaluate(
    system: Tracker,
    settings: MelodySettings,
    validation: list[Path],
    tests: Mapping[str, list[Path]],
    device: torch.device,
) -> Evaluation:
    """Choose a threshold that is tuned for each condition, on the validation clips in it."""
    held_out = with_leads(validation, "validation")
    test_clips = cache(lambda *paths: with_leads(paths, "test"))
    found = predict(
        system, validation_mixtures(held_out, settings.training.validation_sir_db), device
    )
    tested = [Tested("validation", "validation", found, usual := threshold_for(system, found))]
    for name, paths in tests.items():
        condition = settings.evaluation.conditions[name]
        system.decoder = condition.decoder
        if found := predict(system, mixtures(test_clips(*paths), condition), device):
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
