"""A job takes the name under which format 1 stored its result, if it did."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from dcrf_bench.results.format1 import names as format1
from dcrf_bench.results.format1.names import Names
from dcrf_bench.settings.keys import training_settings
from dcrf_bench.workflow.jobs import (
    AlterJob,
    CostJob,
    EvaluateJob,
    FeaturesJob,
    Job,
    ToyJob,
    TrainJob,
)
from dcrf_bench.workflow.versions import beyond_first, values_of

J = TypeVar("J", bound=Job)


class FormerNames:
    def __init__(self, folder: Path, changes: Callable[[Any], dict[str, Any]]) -> None:
        self.folder, self.changes = folder, changes
        self.stored = format1.stored(folder)
        self.of: dict[Path, Names] = {}  # by each output of a job
        self.current: dict[str, str] = {}  # the id for each former name

    def adopt(self, job: J) -> J:
        if not self.stored:
            return job
        names = [] if beyond_first(job.parts) else self._names(job)
        self.current |= dict.fromkeys(names, job.id)
        if found := self.stored.intersection(names):
            job = job.model_copy(update={"id": min(found)})
        self.of |= dict.fromkeys(job.outputs, names)
        return job

    def of_search(self, first_run: TrainJob, tuning: dict[str, Any]) -> str | None:
        name = format1.search(first_run.id, tuning)
        return name if name in self.stored else None

    def _names(self, job: Job) -> Names:
        if not all(self.of.get(path) for path in job.inputs):
            return []
        match job:
            case FeaturesJob():
                values = values_of("features", job.features)
                values["dataset.labels"] = job.dataset.labels
                song = job.song.model_dump(exclude={"split"})
                return format1.features(job.dataset.name, song, values) * self._known(values)
            case AlterJob():
                values = values_of("condition", job.alteration)
                return format1.altered(self.of[job.original], values) * self._known(values)
            case TrainJob():
                return self._of_run(job)
            case EvaluateJob():
                evaluation = job.settings.evaluation
                values = values_of("evaluation", evaluation)
                ways = {k: values_of("condition", way) for k, way in evaluation.conditions.items()}
                tests = {k: [self.of[path] for path in paths] for k, paths in job.tests.items()}
                names = format1.evaluation(job.weights.parent.name, values, ways, tests)
                return names * self._known(values, *ways.values())
            case CostJob():
                return format1.cost(job.weights.parent.name)
            case ToyJob():
                chains = {name: values_of("chain", each) for name, each in job.toy.chains.items()}
                known = self._known(values_of("toy", job.toy), *chains.values())
                return format1.toy(job.toy.seeds, chains) * known
        return []

    def _of_run(self, job: TrainJob) -> Names:
        values, system, own = training_settings(job.settings), job.settings.model.temporal, []
        if model := job.settings.models.get(system):
            pins = format1.read_pins(self.folder)
            if model.traits or any(
                pins.get(name, found) != found for name, found in model.files.items()
            ):
                return []
            own = format1.own_model(model.file, model.class_name, model.role)
        data = [[self.of[path] for path in split] for split in (job.train, job.validation)]
        parent = self.of[job.parent] if job.parent else None
        names = format1.run(values, job.seed, data, parent, own)
        ours = {k: v for k, v in values.items() if not (model and k.startswith(f"{system}."))}
        return names * self._known(ours)

    def _known(self, *values: dict[str, Any]) -> bool:
        """Say whether every setting that came after format 1 is at its default."""
        return all(format1.knows(self.changes(each)) for each in values)
