"""A folder of another tool's answers, as a row of a study."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from dcrf_bench.common.errors import InputError, listed
from dcrf_bench.tasks.f0.answers import files_in, melody_at, paired, pitches_at, read_pitches
from dcrf_bench.tasks.f0.grid import FRAME_RATE
from dcrf_bench.tasks.f0.scores import Clip, Measures, Mixtures, Tested, evaluation_of
from dcrf_bench.tasks.f0.tracker import PitchTracks, Tracker
from dcrf_bench.tasks.task import Evaluation
from dcrf_bench.training.progress import Progress, TrainingRun


class AnswerFiles(Tracker):
    """It hears no audio, and so has no validation score."""

    def fit(self, run: TrainingRun) -> Progress:
        return Progress()

    def size(self) -> Any:
        return None  # its maker's size is not known

    def evaluate(
        self, folders: Mapping[str, str], mixtures_in: Callable[[str], Mixtures], measures: Measures
    ) -> Evaluation:
        """Score the clips of each condition that has a folder."""
        tests = []
        for condition, folder in folders.items():
            if not (clips := [clip for clip, _ in mixtures_in(condition)]):
                raise InputError(f"evaluation.answers.{condition}: that condition has no clip")
            files = zip(clips, _files_of(clips, Path(folder)), strict=True)
            tests.append(Tested("test", condition, [(c, self._read(c, path)) for c, path in files]))
        found = evaluation_of(tests, measures)
        # The tables list a study's rows by their validation, so this one has an empty one.
        first = found.scores[0]
        empty = {"split": "validation", "condition": "validation", "clips": []}
        found.scores.insert(
            0, dict.fromkeys(first) | empty | {"counts": dict.fromkeys(first["counts"])}
        )
        return found

    def _read(self, clip: Clip, path: Path) -> PitchTracks:
        answer = read_pitches(path, self.settings.evaluation.least_confidence)
        times = np.arange(clip.midi.shape[1]) / FRAME_RATE
        if len(clip.midi) == 1:
            _, midi, voiced = melody_at(answer, times)
            return PitchTracks(midi, voiced.astype(float))
        return PitchTracks(midi := pitches_at(answer, times), (midi > 0).astype(float))


def _files_of(clips: list[Clip], folder: Path) -> list[Path]:
    """Return each clip's file, which is named after its song, itself, or both."""
    files = files_in(folder)
    namings = zip(*((c.song, c.name, f"{c.song}/{c.name}") for c in clips), strict=True)
    tried = [
        (names, dict(paired(names, files).keys()))
        for names in namings
        if len(set(names)) == len(clips)
    ]
    names, partners = max(tried, key=lambda each: len(each[1]))
    if missing := [name for name in names if name not in partners]:
        raise InputError(f"{folder} has no answer for {listed(missing)}")
    return [files[partners[name]] for name in names]
