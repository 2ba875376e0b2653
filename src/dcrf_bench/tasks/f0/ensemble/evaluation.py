"""A trained tracker's scores on the validation songs, and on the test songs in each condition."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

import numpy as np
import torch
from scipy.ndimage import binary_opening

from dcrf_bench.tasks.f0.answer_row import AnswerFiles
from dcrf_bench.tasks.f0.ensemble.scoring import mixtures
from dcrf_bench.tasks.f0.ensemble.settings import MOST_VOICES, EnsembleCondition, EnsembleSettings
from dcrf_bench.tasks.f0.ensemble.stems import Stems
from dcrf_bench.tasks.f0.measures import TOLERANCE, multipitch, share
from dcrf_bench.tasks.f0.scores import (
    Clip,
    Predictions,
    Tested,
    evaluation_of,
    note_measures,
    predict,
    timed_prediction,
)
from dcrf_bench.tasks.f0.tracker import PitchTracks, Tracker
from dcrf_bench.tasks.task import Evaluation, TimedSteps

SHORTEST_REST = 25  # frames; voices that only start or end a little apart have no rest


def measures(
    clip: Clip, tracks: PitchTracks, threshold: float, named: bool = True
) -> dict[str, float]:
    """Return one clip's multi-pitch measures and, if the voices are `named`, their accuracies."""
    midi, found = clip.midi, tracks.sounding(threshold, 0)
    wanted, said = (np.count_nonzero(each, axis=0) for each in (midi, found))
    resting = binary_opening((wanted > 0) & (wanted < len(midi)), np.ones(SHORTEST_REST))
    right = np.abs(found - midi) < TOLERANCE if named else np.full(midi.shape, np.nan)
    of_pitches = multipitch(midi, found)
    return {
        "f_measure": of_pitches.pop("f_measure"),
        "voice_accuracy": share(right[midi > 0]),
        **of_pitches,
        "resting_f_measure": multipitch(midi[:, resting], found[:, resting])["f_measure"],
        "resting_too_many": share((said > wanted)[resting]),
        **note_measures(clip, tracks, threshold),
        **{
            f"voice{at + 1}_accuracy": share(right[at, midi[at] > 0]) if at < len(midi) else np.nan
            for at in range(MOST_VOICES)
        },
    }


def evaluate(
    system: Tracker,
    settings: EnsembleSettings,
    validation: list[Path],
    tests: Mapping[str, list[Path]],
    device: torch.device,
) -> Evaluation:
    if isinstance(system, AnswerFiles):
        ways = settings.evaluation.conditions
        return system.evaluate(
            settings.evaluation.answers,
            lambda name: mixtures(map(Stems.load, tests[name]), ways[name]),
            partial(measures, named=False),
        )
    known: dict[tuple[Path, str], Predictions] = {}  # conditions may differ only in their songs

    def predicted(paths: list[Path], condition: EnsembleCondition) -> Predictions:
        playing = condition.model_dump_json(exclude={"title", "dataset", "songs"})
        system.decoder = condition.decoder
        for path in paths:
            if (path, playing) not in known:
                known[path, playing] = predict(
                    system, mixtures([Stems.load(path)], condition), device
                )
        return [clip for path in paths for clip in known[path, playing]]

    tested = [Tested("validation", "validation", predicted(validation, EnsembleCondition()))]
    for name, paths in tests.items():
        if found := predicted(paths, settings.evaluation.conditions[name]):
            tested.append(Tested("test", name, found))
    return evaluation_of(tested, partial(measures, named=system.names_voices))


def timed_steps(system: Tracker, settings: EnsembleSettings, song: Path) -> TimedSteps:
    clip, samples = next(mixtures([Stems.load(song)], EnsembleCondition()))
    return timed_prediction(system, samples, len(clip.midi))
