"""The jobs that one run needs, each with an id that says exactly what it depends on."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from dcrf_bench.data.manifest import Manifest, Split
from dcrf_bench.errors import InputError
from dcrf_bench.identity import digest, source_digest, user_source
from dcrf_bench.planning.needs import tested_on
from dcrf_bench.planning.roots import DOWNLOADS, download_name, named_root, root_stamp
from dcrf_bench.settings.catalogue import DATASETS
from dcrf_bench.settings.jobs import (
    AlterJob,
    CostJob,
    DownloadJob,
    EvaluateJob,
    FeaturesJob,
    Job,
    ManifestJob,
    ToyJob,
    TrainJob,
)
from dcrf_bench.settings.keys import changed, flatten, training_settings, unread_settings
from dcrf_bench.settings.run import (
    Alteration,
    Condition,
    DatasetSettings,
    EvaluationSettings,
    FeatureSettings,
    RunSettings,
    SplitSettings,
)
from dcrf_bench.settings.study import Study
from dcrf_bench.settings.toy import ToySettings

J = TypeVar("J", bound=Job)
_DEFAULTS = flatten(RunSettings())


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
        self.located = cache(self._locate)
        self._user_source = cache(user_source)
        self._features = cache(self._song_features)

    def add(self, job: J) -> J:
        self.jobs[job.stage, job.id] = job
        return job

    def train(self, settings: RunSettings, seed: int) -> TrainJob:
        entry = settings.system
        parent = None
        if entry.starts_from:
            parent = self.train(changed(settings, {"model.temporal": entry.starts_from}), seed)
        settings = self._with_epoch_length(self._for_its_system(settings))
        settings = settings.model_copy(update={"evaluation": EvaluationSettings()})
        train, validation = self.songs(settings, "train"), self.songs(settings, "validation")
        source = source_digest("dcrf_bench.stages.train", entry.module, entry.trainer)
        data = _stems(train), _stems(validation)
        source += "".join(self.own_model(settings))
        key = digest(training_settings(settings), seed, data, source, parent and parent.id)
        return self.add(
            TrainJob(
                id=f"{settings.model.temporal}-seed{seed}-{key}",
                seed=seed,
                train=train,
                parent=parent and parent.output,
                **self._network_job(settings),
            )
        )

    def evaluate(self, settings: RunSettings, run: TrainJob) -> EvaluateJob:
        gamma = settings.evaluation.gamma or settings.model.gamma
        settings = self._for_its_system(changed(settings, {"evaluation.gamma": gamma}))
        evaluation = settings.evaluation
        tests = {
            name: self._test_songs(settings, way) for name, way in evaluation.conditions.items()
        }
        key = digest(
            evaluation.model_dump(exclude={"conditions": {"__all__": {"title"}}}),
            {name: _stems(paths) for name, paths in tests.items()},
            source_digest("dcrf_bench.stages.evaluate"),
        )
        fields = self._network_job(settings)
        return self.add(
            EvaluateJob(id=f"{run.id}-{key}", weights=run.weights, tests=tests, **fields)
        )

    def cost(self, run: TrainJob) -> CostJob:
        key = f"{run.id}-{source_digest('dcrf_bench.stages.cost')}"
        fields = {"settings": run.settings, "weights": run.weights, "song": run.validation[0]}
        return self.add(CostJob.model_validate({"folder": self.folder, "id": key, **fields}))

    def toy(self, toy: ToySettings) -> ToyJob:
        values = toy.model_dump(exclude={"chains": {"__all__": {"title"}}})
        key = digest(values, source_digest("dcrf_bench.stages.toy"))
        return self.add(ToyJob(folder=self.folder, id=key, toy=toy))

    def songs(self, settings: RunSettings, split: Split) -> list[Path]:
        """The feature files of one split."""
        return self._features(settings.dataset, settings.split, settings.features, split)

    def own_model(self, settings: RunSettings) -> list[str]:
        """What a user's model adds to an id: its code, and that of ours which it imports."""
        model = settings.models.get(settings.model.temporal)
        if model is None:
            return []
        code, ours = self._user_source(model.file)
        return [code, model.class_name, model.role, source_digest(*ours)]

    def _test_songs(self, settings: RunSettings, condition: Condition) -> list[Path]:
        paths = self._features(
            *tested_on(self.study, settings, condition), settings.features, "test"
        )
        if condition.alteration == Alteration():
            return paths
        key = digest(condition.alteration.model_dump(), source_digest("dcrf_bench.stages.alter"))
        jobs = (
            AlterJob(
                folder=self.folder,
                id=f"{path.stem}-{key}",
                original=path,
                alteration=condition.alteration,
                features=settings.features,
            )
            for path in paths
        )
        return [self.add(job).output for job in jobs]

    def _for_its_system(self, settings: RunSettings) -> RunSettings:
        """Reset what this system ignores, so that a new γ does not retrain a BiLSTM."""
        own = {
            name: model.model_copy(update={"code": self._user_source(model.file)[0]})
            for name, model in settings.models.items()
            if name == settings.model.temporal
        }
        settings = settings.model_copy(update={"models": own})
        return changed(settings, {key: _DEFAULTS[key] for key in unread_settings(settings)})

    def _with_epoch_length(self, settings: RunSettings) -> RunSettings:
        """Fewer training songs keep the epoch's length, so that only the data differ."""

        def tracks(split: SplitSettings) -> int:
            songs = self.manifest(settings.dataset, split).songs
            return sum(len(song.tracks) for song in songs if song.split == "train")

        whole = settings.split.model_copy(update={"train_songs": None})
        segments = settings.training.segments_per_epoch or tracks(whole)
        # One spelling for the usual length, so that equal runs get one id.
        length = None if segments == tracks(settings.split) else segments
        return changed(settings, {"training.segments_per_epoch": length})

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
            name = download_name(dataset)
            download = self.add(DownloadJob(folder=DOWNLOADS, id=name, dataset=dataset))
            self.wait_for(download)
            root = download.root
            if not root.is_dir():
                raise InputError(f"{root} is gone; delete {download.output} to download it again")
        if root is None:
            return dataset.model_copy(update={"root": None}), ""
        return dataset.model_copy(update={"root": str(root)}), root_stamp(dataset, root)

    def _manifest(self, dataset: DatasetSettings, split: SplitSettings) -> Manifest:
        dataset, stamp = self.located(dataset)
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
        located, _ = self.located(dataset)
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
