"""Each part of the source that can move a number adds a mark to the ids of its jobs.

`versions.json` gives each part a version, and the digest of the source that this version stands
for. While the source on disk matches, only the version counts, so a release may move code freely.
After a local edit the digest counts too. `make versions` renews the table.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dcrf_bench.common.digests import PACKAGE, digest, read_code, source_digest, source_files
from dcrf_bench.common.files import file_checksum, read_json
from dcrf_bench.datasets.catalogue import DATASETS
from dcrf_bench.settings.fields import Settings
from dcrf_bench.settings.keys import flatten
from dcrf_bench.settings.systems import SystemEntry
from dcrf_bench.settings.toy import ToyChain, ToySettings
from dcrf_bench.tasks.registry import TASKS, task_named
from dcrf_bench.tasks.task import Task

TABLE = Path(__file__).with_suffix(".json")
LAYER, RULES = "dcrf_bench.crf", "dcrf_bench.workflow.rules"
_APART = "dataset.", "split.", "evaluation."  # these enter an id in other ways
_DECODING = "dcrf_bench.temporal.chain", "dcrf_bench.temporal.viterbi"


def parts() -> dict[str, tuple[str, ...]]:
    """Return the modules that each part starts from. Its source is those, and all they import."""
    found = {
        "layer": (LAYER, *(f"{LAYER}.{backend}" for backend in ("cpu", "gpu", "portable"))),
        "chains": _DECODING,
        "toy": (f"{RULES}.toy",),
        **{f"dataset/{name}": (entry.module,) for name, entry in DATASETS.items()},
    }
    for task in map(task_named, TASKS):
        of_task = {
            "features": ("features", task.features),
            "alterations": ("alter", task.alterations),
            "trainer": ("train", task.batches),
            "evaluation": ("evaluate", task.evaluation),
            "costs": ("cost", task.evaluation),
        }
        for part, (rule, module) in of_task.items():
            if module:
                found[f"{task.name}/{part}"] = f"{RULES}.{rule}", module.__name__
    return found | {name: tuple(entry.sources) for name, entry in _systems().items()}


def _systems() -> dict[str, SystemEntry]:
    return {
        f"{task.name}/{kind}/{name}": entry
        for task in map(task_named, TASKS)
        for kind, entries in (("system", task.systems), ("role", task.roles))
        for name, entry in entries.items()
    }


def report_source(task: Task | None = None) -> str:
    """Return a digest of all that the look of a task's report, or of the overview, depends on."""
    looks = sorted(
        map(file_checksum, [*PACKAGE.rglob("*.html"), PACKAGE / "common/figure_style.py"])
    )
    if task is None:
        return digest(source_digest(f"{RULES}.overview"), looks)
    modules = [f"{RULES}.report", *([task.report.__name__] if task.report else [])]
    return digest(source_digest(*modules), looks, task.systems, task.measure, DATASETS)


def values_of(prefix: str, settings: Settings | Mapping[str, Any]) -> dict[str, Any]:
    """Return the values by dotted key, less titles and named groups."""
    values = settings.model_dump(mode="json") if isinstance(settings, Settings) else settings
    keys = (key for key in values if key not in ("title", "chains", "conditions"))
    return {f"{prefix}.{key}": values[key] for key in keys}


def defaults(task: Task) -> dict[str, Any]:
    run = task.defaults
    return (
        {key: value for key, value in flatten(run).items() if not key.startswith(_APART)}
        | {"dataset.labels": run.dataset.labels}
        | values_of("evaluation", run.evaluation)
        | values_of("condition", type(next(iter(run.evaluation.conditions.values())))())
        | values_of("toy", ToySettings(chains={"any": ToyChain()}))
        | values_of("chain", ToyChain())
    )


class Versions:
    """This holds the source as it is now against the table. It reads each part once."""

    def __init__(self) -> None:
        self.table = read_json(TABLE)
        self._roots, self._systems = parts(), _systems()
        self._marks: dict[str, dict[str, str]] = {}
        self._defaults: dict[str, dict[str, Any]] = {}

    def marks(self, *names: str) -> dict[str, str]:
        """Return the mark of each of these parts, and of the layer if they use it.

        A mark is a version, such as `1`, with a digest after a local edit: `1+4be0…`.
        A module's name may stand for a part, if it is cheap to run again whenever it is edited.
        """
        for name in set(names) - self._marks.keys():
            entry, source = self.table["parts"].get(name, {"version": 1}), self.source(name)
            edit = "" if source == entry.get("source") else f"+{source}"
            layer = self.marks("layer") if name != "layer" and self._uses_layer(name) else {}
            self._marks[name] = {name: f"{entry['version']}{edit}"} | layer
        return {part: mark for name in names for part, mark in self._marks[name].items()}

    def source(self, name: str) -> str:
        source = source_digest(*self._roots.get(name, [name]), without=self._apart(name))
        row = self._systems.get(name)  # which can say how a module is built and decoded
        return digest(source, row.target, row.module, row.decoder) if row else source

    def files(self, name: str) -> dict[str, Path]:
        return source_files(*self._roots.get(name, [name]), without=self._apart(name))

    def changes(self, task: Task, values: Mapping[str, Any]) -> dict[str, Any]:
        """Return the values that are not recorded defaults, so that a new setting changes no id."""
        if task.name not in self._defaults:
            self._defaults[task.name] = defaults(task) | self.table["defaults"].get(task.name, {})
        usual = self._defaults[task.name]
        return {key: value for key, value in values.items() if usual.get(key, ...) != value}

    def _apart(self, name: str) -> str:
        return "\0" if name == "layer" else LAYER

    def _uses_layer(self, name: str) -> bool:
        imports = (read_code(path, module).imports for module, path in self.files(name).items())
        return any(f"{each}.".startswith(f"{LAYER}.") for found in imports for each in found)


def beyond_first(marks: Mapping[str, str]) -> dict[str, str]:
    """Return the marks that enter an id. Without first versions, a part can be split or renamed."""
    return {part: mark for part, mark in marks.items() if mark != "1"}
