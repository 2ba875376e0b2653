"""A study: shared run settings, and experiments that vary them."""

import itertools
import json
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field

from dcrf_bench.common.errors import Findings
from dcrf_bench.settings.experiment import ExperimentSettings
from dcrf_bench.settings.fields import Count, Name
from dcrf_bench.settings.keys import changed, flatten
from dcrf_bench.settings.run import BaseRunSettings
from dcrf_bench.settings.toy import ToySettings

MOST_PROBLEMS = 200  # one bad key fails every variant of a large grid


@dataclass(frozen=True)
class Variant:
    changes: dict[str, Any]  # its values in the experiment's grid
    settings: BaseRunSettings
    case: str | None = None
    case_keys: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        parts = (f"{key}={_short(value)}" for key, value in self.changes.items())
        return ", ".join(filter(None, [self.case, *parts])) or "default"

    def builds_on(self, other: "Variant") -> bool:
        """Tell whether it is that system, or starts from its run through any others."""
        wanted, name, system = (
            other.settings.model.temporal,
            self.settings.model.temporal,
            self.settings.system,
        )
        while name != wanted and system.starts_from:
            name, system = system.starts_from, self.settings.systems[system.starts_from]
        return name == wanted

    def can_tune(self, other: "Variant") -> bool:
        """Tell whether what a search chooses for this variant also holds for the other."""
        keys = {*self.changes, *self.case_keys} - {"model.temporal"}
        return other.builds_on(self) and self._agrees_with(other, keys)

    def is_rival_of(self, other: "Variant") -> bool:
        """Tell whether it is the same system on the same data, whatever its other settings."""
        return self._agrees_with(other, {"model.temporal"})

    def _agrees_with(self, other: "Variant", keys: set[str]) -> bool:
        ours, theirs = flatten(self.settings), flatten(other.settings)
        # A search on another split could have seen the other's test songs.
        data = {key for key in ours if key.startswith("split.") or key == "dataset.name"}
        return all(ours[key] == theirs[key] for key in keys | data)


class Study(BaseRunSettings):
    run_settings: ClassVar[type[BaseRunSettings]]  # of its task

    task: str = ""
    """What is learned and measured. A file that names another task inherits nothing."""
    study: Annotated[Name, Field(coerce_numbers_to_str=True)] = "demo"
    """Outputs go to `results/<study>` and `reports/<study>`."""
    seeds: Count = 5
    """Each variant is trained with the seeds 0, 1, 2 and so on."""
    device: Literal["auto", "cpu", "cuda"] = "auto"
    """`auto` takes a GPU on which the layer's kernels pass their check."""
    jobs_per_gpu: Count = 2
    """Jobs that may share one GPU."""
    enabled: Annotated[list[Name], Field(min_length=1)]
    """The experiments to run."""
    experiments: dict[Name, ExperimentSettings]
    """Experiments by name."""
    toy: ToySettings | None = None
    """The study of a toy chain. Unset: it is left out."""

    @property
    def tested(self) -> list[str]:
        """Return the enabled experiments that do more than search."""
        tunings = {name: self.experiments[name].tune for name in self.enabled}
        return [name for name, tuning in tunings.items() if tuning is None or tuning.test]

    @property
    def leading_experiment(self) -> str:
        """Return the first that compares temporal modules, or else the first of all."""
        grids = {name: self.experiments[name].grid for name in self.tested}
        return next((name for name in grids if "model.temporal" in grids[name]), self.tested[0])

    def variants(self, name: str) -> list[Variant]:
        experiment = self.experiments[name]
        shared = self.run_settings(
            **{key: getattr(self, key) for key in self.run_settings.model_fields}
        )
        variants, findings = [], Findings()
        cases = experiment.cases or {"": {}}
        for case, *values in itertools.product(cases, *experiment.grid.values()):
            point = dict(zip(experiment.grid, values, strict=True))
            with findings.attempt():
                settings = changed(shared, experiment.set | cases[case] | point)
                checked = flatten(settings)
                changes = {key: checked[key] for key in point}
                variants.append(Variant(changes, settings, case or None, tuple(cases[case])))
            if len(findings.problems) > MOST_PROBLEMS:
                break
        findings.raise_any()
        return variants

    def seeds_of(self, name: str) -> int:
        return self.experiments[name].seeds or self.seeds


def _short(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.12g}"
    return value if isinstance(value, str) else json.dumps(value)
