"""Each job that a run needs gets an id here, which says exactly what it depends on."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar

from dcrf_bench.common.digests import PACKAGE, content_digest, digest, folder_digest, read_code
from dcrf_bench.common.errors import InputError
from dcrf_bench.common.files import read_result
from dcrf_bench.datasets.catalogue import DATASETS
from dcrf_bench.datasets.manifest import Manifest, Split
from dcrf_bench.datasets.roots import DOWNLOADS, download_name, named_root, root_stamp
from dcrf_bench.settings.fields import Settings
from dcrf_bench.settings.keys import changed, flatten, training_settings, unread_settings
from dcrf_bench.settings.own_models import OwnModel
from dcrf_bench.settings.run import (
    START_FROM,
    BaseRunSettings,
    ConditionSettings,
    DatasetSettings,
    SplitSettings,
)
from dcrf_bench.settings.study import Study
from dcrf_bench.settings.toy import ToySettings
from dcrf_bench.tasks.registry import task_named
from dcrf_bench.workflow.former_names import FormerNames
from dcrf_bench.workflow.jobs import (
    AlterJob,
    CheckJob,
    CostJob,
    DownloadJob,
    EvaluateJob,
    FeaturesJob,
    Job,
    ManifestJob,
    ToyJob,
    TrainJob,
)
from dcrf_bench.workflow.needs import needs_of, tested_on
from dcrf_bench.workflow.versions import LAYER, RULES, Versions, beyond_first, values_of

J = TypeVar("J", bound=Job)
_FITTED_ON = "train", "validation"


class Planner:
    """A planner makes jobs and remembers them by id.

    Some ids depend on an earlier job's output. `wait_for` returns once that job is done, and
    raises otherwise.
    """

    def __init__(self, study: Study, wait_for: Callable[[Job], object]) -> None:
        self.study = study
        self.folder = Path("results") / study.study
        self.wait_for, self.needs = wait_for, needs_of(study)
        self.task, self.versions = task_named(study.task), Versions()
        self._defaults = flatten(self.task.defaults)
        self._changes = partial(self.versions.changes, self.task)
        self.former = FormerNames(self.folder, self._changes)
        self.jobs: dict[tuple[str, str], Job] = {}
        self.check = cache(self._check)
        self.manifest = cache(self._manifest)
        self.located = cache(self._locate)
        self._features = cache(self._song_features)
        self._our_modules = cache(_our_modules)

    def add(self, kind: type[J], **fields: Any) -> J:
        return self._keep(self._job(kind, **fields))

    def _job(self, kind: type[J], **fields: Any) -> J:
        return kind.model_validate({"folder": self.folder, "task_name": self.task.name} | fields)

    def _keep(self, job: J) -> J:
        job = self.former.adopt(job)
        self.jobs[job.rule, job.id] = job
        return job

    def find(self, rule: str, name: str) -> Job | None:
        """Look a job up, also by a former name whose files Snakemake has just cleared away."""
        if job := self.jobs.get((rule, name)):
            return job
        job = self.jobs.get((rule, self.former.current.get(name, "")))
        return job and job.model_copy(update={"id": name})

    def train(self, settings: BaseRunSettings, seed: int) -> TrainJob:
        return self.runs(settings, [seed])[0]

    def runs(self, settings: BaseRunSettings, seeds: Sequence[int]) -> list[TrainJob]:
        """Plan a training for each seed, and those that they start from."""
        system = settings.model.temporal
        parents: Sequence[TrainJob | None] = [None] * len(seeds)
        if settings.origin:
            before = changed(settings, settings.origin)
            parents = self.runs(before, [seed if before.system.seeded else 0 for seed in seeds])
        settings = self._with_epoch_length(self._for_its_system(settings))
        settings = settings.model_copy(update={"evaluation": self.task.defaults.evaluation})
        train, validation = self.songs(settings, "train"), self.songs(settings, "validation")
        alterations = settings.training_copies if settings.system.learns else []
        copies = [self._altered(train, each, settings.features) for each in alterations]
        parts = self._marks("trainer") | self._marks_of_system(settings)
        start = settings.start_file and content_digest(settings.start_file)
        values = training_settings(settings) | {START_FROM: start}  # whatever the file is called
        data = _stems(train), _stems(validation)
        rest = [
            _own_source(settings.models.get(system)),
            *(_own_source(own) for name, own in settings.own_models.items() if name != system),
            *map(_stems, copies),
        ]
        listed = self.manifest(settings.dataset, settings.split).songs
        shared = self._job(
            TrainJob,
            parts=parts,
            train=train,
            copies=copies,
            songs={part: [s.id for s in listed if s.split == part] for part in _FITTED_ON},
            start_digest=start,
            **self._network_job(settings),
        )

        def run(seed: int, parent: TrainJob | None) -> TrainJob:
            key = self._key(parts, values, [seed, *data, parent and parent.id], *rest)
            own = {"id": f"{system}-seed{seed}-{key}", "seed": seed}
            return self._keep(shared.model_copy(update=own | {"parent": parent and parent.output}))

        return list(map(run, seeds, parents))

    def tests(self, settings: BaseRunSettings, runs: Sequence[TrainJob]) -> list[EvaluateJob]:
        """Plan an evaluation for each of these runs, which differ only in their seeds."""
        settings = self._for_its_system(settings.as_tested())
        ways = settings.evaluation.conditions
        tests = {name: self._test_songs(settings, way) for name, way in ways.items()}
        parts = self._marks("evaluation")
        if any(way.decoder != "own" for way in ways.values()):
            parts |= self.versions.marks("chains")
        values = values_of("evaluation", settings.evaluation)
        if folders := values.get("evaluation.answers"):
            values["evaluation.answers"] = {k: folder_digest(Path(folders[k])) for k in folders}
        key = self._key(
            parts,
            values,
            {
                k: self._changes(
                    values_of("condition", way) | {"condition.dataset": way.dataset_name}
                )
                for k, way in ways.items()
            },
            {name: _stems(paths) for name, paths in tests.items()},
        )
        fields = self._network_job(settings) | {"parts": runs[0].parts | parts, "tests": tests}
        shared = self._job(EvaluateJob, weights=runs[0].weights, **fields)
        own = ({"id": f"{run.id}-{key}", "weights": run.weights} for run in runs)
        return [self._keep(shared.model_copy(update=each)) for each in own]

    def cost(self, run: TrainJob) -> CostJob:
        parts = self._marks("costs")
        return self.add(
            CostJob,
            id=f"{run.id}-{self._key(parts, {})}",
            parts=run.parts | parts,
            settings=run.settings,
            weights=run.weights,
            song=run.validation[0],
        )

    def toy(self, toy: ToySettings) -> ToyJob:
        parts, changes = self.versions.marks("toy"), self._changes
        chains = {name: changes(values_of("chain", chain)) for name, chain in toy.chains.items()}
        key = self._key(parts, values_of("toy", toy), chains)
        return self.add(ToyJob, id=key, parts=parts, toy=toy)

    def songs(self, settings: BaseRunSettings, split: Split) -> list[Path]:
        """Return the feature files of one split."""
        return self._features(settings.dataset, settings.split, settings.features, split)

    def _key(self, parts: Mapping[str, str], settings: Mapping[str, Any], *rest: Any) -> str:
        return digest(self.task.name, beyond_first(parts), self._changes(settings), rest)

    def _check(self) -> dict[str, Any]:
        """Wait for the checks, and return the `files` and `traits` of the user's models.

        They are repeated only if what they see changes. Since only they can tell which files
        those read, an edit leads from their last id to the next.
        """
        needs, parts = self.needs, self.versions.marks(*self._checking_modules())
        data = {digest(str(use), self.located(use.dataset)[1]) for use in needs.data}
        models = {
            digest(training_settings(run), own.source, own.role, own.frozen, own.every_seed)
            for run in needs.models
            for own in run.own_models.values()
        }
        models |= {
            digest(training_settings(run), run.start_file and content_digest(run.start_file), tests)
            for run, tests in needs.starts
        }
        key = digest(sorted(data), sorted(models), parts)
        while True:
            job = self.add(CheckJob, id=key, parts=parts, study=self.study)
            self.wait_for(job)
            found = read_result(job.output)
            seen = found["files"]
            now = {k: {name: content_digest(Path(name)) for name in seen[k]} for k in seen}
            if now == seen:
                return found
            key = digest(key, now)

    def _checking_modules(self) -> list[str]:
        datasets = {DATASETS[use.dataset.name] for use in self.needs.data}
        modules = sorted(entry.module for entry in datasets)
        tried = (name for run in self.needs.models for name in run.system.sources)
        return [f"{RULES}.check", *modules, *sorted(set(tried))]

    def _marks(self, part: str) -> dict[str, str]:
        return self.versions.marks(f"{self.task.name}/{part}")

    def _marks_of_system(self, settings: BaseRunSettings) -> dict[str, str]:
        own = settings.models.get(settings.model.temporal)
        marks = self._marks(f"role/{own.role}" if own else f"system/{settings.model.temporal}")
        files = (each.files for each in settings.own_models.values())
        used = self._our_modules(*(name for found in files for name in found if found[name]))
        if settings.decoder != "own" or settings.objective == "likelihood":
            used = [*used, "chains"]
        return marks | self.versions.marks(*used)

    def _test_songs(self, settings: BaseRunSettings, condition: ConditionSettings) -> list[Path]:
        use = tested_on(self.study, settings, condition)
        data = use.dataset, use.split, settings.features
        paths = [path for part in use.tested for path in self._features(*data, part)]
        alteration = condition.alteration
        return self._altered(paths, alteration, settings.features) if alteration else paths

    def _altered(
        self, paths: list[Path], alteration: dict[str, Any], features: Settings
    ) -> list[Path]:
        parts = self._marks("alterations")
        key = self._key(parts, values_of("condition", alteration))
        jobs = (
            self.add(
                AlterJob,
                id=f"{path.stem}-{key}",
                parts=parts,
                original=path,
                alteration=alteration,
                features=features.model_dump(),
            )
            for path in paths
        )
        return [job.output for job in jobs]

    def _for_its_system(self, settings: BaseRunSettings) -> BaseRunSettings:
        """Reset what this system ignores, so that a new γ does not retrain a BiLSTM."""
        own = {
            name: model.model_copy(update=self._checked(model))
            for name, model in settings.own_models.items()
        }
        settings = settings.model_copy(update={"models": own})
        return changed(settings, {key: self._defaults[key] for key in unread_settings(settings)})

    def _checked(self, model: OwnModel) -> dict[str, Any]:
        files, traits = (self.check()[key][model.reading] for key in ("files", "traits"))
        return {"files": files, "traits": (*traits, *["frozen"] * model.frozen)}

    def _with_epoch_length(self, settings: BaseRunSettings) -> BaseRunSettings:
        """Keep an epoch's length with fewer training songs, so that only the data differ."""

        def tracks(split: SplitSettings) -> int:
            songs = self.manifest(settings.dataset, split).songs
            return sum(len(song.tracks) for song in songs if song.split == "train")

        whole = settings.split.model_copy(update={"train_songs": None})
        segments = settings.training.segments_per_epoch or tracks(whole)
        # One spelling for the usual length, so that equal runs get one id.
        length = None if segments == tracks(settings.split) else segments
        return changed(settings, {"training.segments_per_epoch": length})

    def _network_job(self, settings: BaseRunSettings) -> dict[str, Any]:
        # A dataset's own keys are left out, since only its libraries can check them.
        usual = settings.dataset.model_dump(include=set(DatasetSettings.model_fields))
        return {
            "settings": settings.model_copy(update={"dataset": type(settings.dataset)(**usual)}),
            "device": self.study.device if settings.system.uses_gpu else "cpu",
            "jobs_per_gpu": self.study.jobs_per_gpu,
            "validation": self.songs(settings, "validation"),
        }

    def _locate(self, dataset: DatasetSettings) -> tuple[DatasetSettings, str]:
        """Return the dataset with its folder filled in, and a stamp of that folder."""
        root = named_root(dataset)
        if root is None and DATASETS[dataset.name].root_variable:
            name = download_name(dataset)
            download = self.add(DownloadJob, folder=DOWNLOADS, id=name, dataset=dataset)
            self.wait_for(download)
            root = download.root
            if not root.is_dir():
                raise InputError(f"{root} is gone; delete {download.output} to download it again")
        if root is None:
            return dataset.model_copy(update={"root": None}), ""
        return dataset.model_copy(update={"root": str(root)}), root_stamp(dataset, root)

    def _manifest(self, dataset: DatasetSettings, split: SplitSettings | None) -> Manifest:
        self.check()
        dataset, stamp = self.located(dataset)
        parts = self.versions.marks(f"{RULES}.manifest", DATASETS[dataset.name].module)
        key = digest(dataset.model_dump(), split and split.model_dump(), stamp, parts)
        name = f"{dataset.name}-{key}"
        job = self.add(ManifestJob, id=name, parts=parts, dataset=dataset, split=split)
        self.wait_for(job)
        return Manifest.model_validate(read_result(job.output))

    def _song_features(
        self,
        dataset: DatasetSettings,
        split: SplitSettings | None,
        features: Settings,
        part: Split,
    ) -> list[Path]:
        located, _ = self.located(dataset)
        parts = self._marks("features") | self.versions.marks(f"dataset/{dataset.name}")
        values = values_of("features", features) | {"dataset.labels": dataset.labels}
        jobs = (
            self.add(
                FeaturesJob,
                id=self._key(parts, values, dataset.name, song.model_dump(exclude={"split"})),
                parts=parts,
                dataset=located,
                song=song,
                features=features.model_dump(),
            )
            for song in self.manifest(dataset, split).songs
            if song.split == part
        )
        return [job.output for job in jobs]


def _stems(paths: list[Path]) -> list[str]:
    return [path.stem for path in paths]


def _own_source(model: OwnModel | None) -> list[Any]:
    """Return what a user's model adds to an id. It names no folder, so that a study can move."""
    if model is None:
        return []
    files = {Path(name): found for name, found in model.files.items() if found}
    named = [("" if path.samefile(model.file) else path.name, files[path]) for path in files]
    return [model.class_name, model.role, sorted(named), *model.traits]


def _our_modules(*files: str) -> list[str]:
    """Return the parts that a user's files import: the layer, or any other module of ours."""
    imports = (read_code(Path(name)).imports for name in files if name.endswith(".py"))
    ours = {name for found in imports for name in found if name.startswith(f"{PACKAGE.name}.")}
    return sorted({"layer" if f"{name}.".startswith(f"{LAYER}.") else name for name in ours})
