"""The jobs that one run needs, each with an id that says exactly what it depends on."""

import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from dcrf_bench.data.manifest import Manifest, Split
from dcrf_bench.errors import InputError
from dcrf_bench.planning.identity import digest, folder_stamp, source_digest
from dcrf_bench.settings.catalogue import DATASETS, TEMPORAL_MODULES
from dcrf_bench.settings.jobs import (
    DownloadJob,
    EvaluateJob,
    FeaturesJob,
    Job,
    ManifestJob,
    TrainJob,
)
from dcrf_bench.settings.run import DatasetSettings, FeatureSettings, RunSettings, SplitSettings
from dcrf_bench.settings.study import Study, changed, flatten, unread_settings

J = TypeVar("J", bound=Job)
DOWNLOADS = Path("data")
_DEFAULTS = flatten(RunSettings())


def named_root(dataset: DatasetSettings) -> Path | None:
    """The folder that the settings or the environment name, if the dataset takes one."""
    entry = DATASETS[dataset.name]
    if entry.root_variable is None:
        return None
    named = dataset.root or os.environ.get(entry.root_variable)
    if not named:
        if dataset.name == "choralebricks":
            return None
        raise InputError(
            f"dataset.root: name the {entry.title} folder there, or in {entry.root_variable}"
        )
    root = Path(named).expanduser()
    if not root.is_dir():
        key = "dataset.root" if dataset.root else entry.root_variable
        raise InputError(f"{key}: {named!r} is not a folder")
    return root


class Planner:
    """Makes jobs and remembers them by id.

    Some ids depend on an earlier job's output. `wait_for` returns once that job is done, and
    raises otherwise.
    """

    def __init__(self, study: Study, wait_for: Callable[[Job], object]) -> None:
        self.study = study
        self.folder = Path("results") / study.study
        self.wait_for = wait_for
        self.jobs: dict[tuple[str, str], Job] = {}
        self.manifest = cache(self._manifest)
        self._located = cache(self._locate)
        self._features = cache(self._song_features)

    def add(self, job: J) -> J:
        self.jobs[job.stage, job.id] = job
        return job

    def train(self, settings: RunSettings, seed: int) -> TrainJob:
        settings = _without_unread(settings)
        train, validation = self.songs(settings, "train"), self.songs(settings, "validation")
        values = settings.model_dump(include={"features", "mixing", "model", "training"})
        temporal = settings.model.temporal
        source = source_digest("dcrf_bench.stages.train", TEMPORAL_MODULES[temporal].module)
        key = digest(values, seed, _stems(train), _stems(validation), source)
        return self.add(
            TrainJob(
                id=f"{temporal}-seed{seed}-{key}",
                seed=seed,
                train=train,
                **self._network_job(settings),
            )
        )

    def evaluate(self, settings: RunSettings, run: TrainJob) -> EvaluateJob:
        gamma = settings.evaluation.gamma or settings.model.gamma
        settings = _without_unread(changed(settings, {"evaluation.gamma": gamma}))
        test = self.songs(settings, "test")
        source = source_digest("dcrf_bench.stages.evaluate")
        key = digest(settings.evaluation.model_dump(), _stems(test), source)
        return self.add(
            EvaluateJob(
                id=f"{run.id}-{key}", weights=run.weights, test=test, **self._network_job(settings)
            )
        )

    def songs(self, settings: RunSettings, split: Split) -> list[Path]:
        """The feature files of one split."""
        return self._features(settings.dataset, settings.split, settings.features, split)

    def _network_job(self, settings: RunSettings) -> dict[str, Any]:
        return {
            "folder": self.folder,
            "settings": settings,
            "device": self.study.device,
            "jobs_per_gpu": self.study.jobs_per_gpu,
            "validation": self.songs(settings, "validation"),
        }

    def _locate(self, dataset: DatasetSettings) -> tuple[DatasetSettings, str]:
        """The dataset with its folder filled in, and a stamp of that folder."""
        root = named_root(dataset)
        if root is None and DATASETS[dataset.name].root_variable:
            name = f"{dataset.name}-{dataset.md5[:8]}"
            download = self.add(DownloadJob(folder=DOWNLOADS, id=name, dataset=dataset))
            self.wait_for(download)
            root = download.root
            if not root.is_dir():
                raise InputError(f"{root} is gone; delete {download.output} to download it again")
        if root is None:
            return dataset.model_copy(update={"root": None}), ""
        return dataset.model_copy(update={"root": str(root)}), folder_stamp(root)

    def _manifest(self, dataset: DatasetSettings, split: SplitSettings) -> Manifest:
        dataset, stamp = self._located(dataset)
        source = source_digest("dcrf_bench.stages.manifest", DATASETS[dataset.name].module)
        key = digest(dataset.model_dump(), split.model_dump(), stamp, source)
        name = f"{dataset.name}-{key}"
        job = self.add(ManifestJob(folder=self.folder, id=name, dataset=dataset, split=split))
        self.wait_for(job)
        return Manifest.model_validate_json(job.output.read_bytes())

    def _song_features(
        self,
        dataset: DatasetSettings,
        split: SplitSettings,
        features: FeatureSettings,
        part: Split,
    ) -> list[Path]:
        located, _ = self._located(dataset)
        source = source_digest("dcrf_bench.stages.features", DATASETS[dataset.name].module)
        paths = []
        for song in self.manifest(dataset, split).songs:
            if song.split == part:
                contents = song.model_dump(exclude={"split"})
                key = digest(contents, dataset.labels, features.model_dump(), source)
                job = FeaturesJob(
                    folder=self.folder, id=key, dataset=located, song=song.id, features=features
                )
                paths.append(self.add(job).output)
        return paths


def _stems(paths: list[Path]) -> list[str]:
    return [path.stem for path in paths]


def _without_unread(settings: RunSettings) -> RunSettings:
    """Reset what this temporal module ignores, so that a new γ does not retrain a BiLSTM."""
    unread = unread_settings(settings.model.temporal)
    return changed(settings, {key: _DEFAULTS[key] for key in unread})
