"""A trained tracker's scores on the validation songs, and on the test songs in each condition."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

import torch

from dcrf_bench.tasks.f0.ensemble.scoring import measures, mixtures
from dcrf_bench.tasks.f0.ensemble.settings import EnsembleSettings, Lineup
from dcrf_bench.tasks.f0.ensemble.stems import Stems
from dcrf_bench.tasks.f0.scores import Finding, Heard, frames_of, hear, score_of
from dcrf_bench.tasks.f0.system import Tracker
from dcrf_bench.tasks.task import Evaluation


def evaluate(
    system: Tracker,
    settings: EnsembleSettings,
    validation: list[Path],
    tests: Mapping[str, list[Path]],
    device: torch.device,
) -> Evaluation:
    known: dict[tuple[Path, str], Heard] = {}  # conditions may differ only in their songs

    def heard(paths: list[Path], way: Lineup) -> Heard:
        playing = way.model_dump_json(exclude={"title", "dataset", "songs"})
        for path in paths:
            if (path, playing) not in known:
                known[path, playing] = hear(system, mixtures([Stems.load(path)], way), device)
        return [clip for path in paths for clip in known[path, playing]]

    found = [Finding("validation", "validation", heard(validation, Lineup()))]
    for name, paths in tests.items():
        if clips := heard(paths, settings.evaluation.conditions[name]):
            found.append(Finding("test", name, clips))
    scored = partial(measures, named=system.names_voices)
    return Evaluation([score_of(each, scored) for each in found], frames_of(found))
